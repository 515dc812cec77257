"""Steps that get nowhere: each waits longer than the last, and a person is told in time."""

from datetime import datetime, timedelta
from typing import Any

from onceward.domain import attention
from onceward.domain.effects import NotTaken, Unknown
from onceward.domain.records import Doubt
from onceward.domain.work import Work, next_backoff

FREE_TURNS = 2
MAX_IDLE_TURNS = 7
_LONGEST_WAIT = timedelta(minutes=5)


def read_failed(
    work: Work[Any], now: datetime, *, answer: NotTaken | Unknown, least: timedelta, report_after: timedelta
) -> None:
    since = work.run.failing_since = work.run.failing_since or now
    work.run.failure = answer.cause[:300]
    pause = (answer.pause if isinstance(answer, NotTaken) else None) or timedelta(0)
    work.resume_at(max(now + pause, next_backoff(since, now, least, max(least, _LONGEST_WAIT))))
    if now + pause >= work.budget_end(since, report_after):
        attention.unreachable(work, now, f"A provider will not have answered within {report_after}: {answer.cause}")


def reads_succeeded(work: Work[Any], now: datetime) -> None:
    if work.run.failing_since and work.attention and not work.attention.effect:
        attention.clear(work, now, attention.UNREACHABLE)
    work.run.failing_since = work.run.failure = None


def idled(work: Work[Any], now: datetime, *, least: timedelta) -> None:
    """A step neither changed the work nor let it rest, so it would be run again at once, for ever."""
    turns = work.run.idle_turns = work.run.idle_turns + 1
    if turns >= MAX_IDLE_TURNS:
        known = f"The step for the phase {work.phase} ran {turns} times in a row and changed nothing."
        _stop(work, now, "no_progress", known)
    elif turns > FREE_TURNS:
        work.resume_at(now + least * 2 ** (turns - FREE_TURNS - 1))


def broke_a_rule(work: Work[Any], now: datetime, *, breach: str) -> None:
    _stop(work, now, "unsafe_step", f"{breach} What the step asked for was not done.")


def _stop(work: Work[Any], now: datetime, reason: str, known: str) -> None:
    check = "This is a fault in the workflow's code. Deploy a correction, and retry."
    attention.open(work, now, Doubt.INTERVENTION, reason, known=known, check=check)
    work.resume_at(None)
