"""The waits and activity calls that every orchestrator comes down to."""

from collections.abc import Callable, Generator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from durabletask import task
from durabletask.entities import EntityInstanceId

from onceward.domain.checkpoint import HINT, Checkpoint, instance_id, kind_of
from onceward.domain.problems import NotConfigured
from onceward.domain.turns import Ticket, Wish
from onceward.runtime.pacer import PACER
from onceward.runtime.step import Step

type Tasks[R] = Generator[task.Task[Any], Any, R]

# An activity whose worker dies fails, and only a retry policy runs it again. After that the sweeper takes over.
RETRY = task.RetryPolicy(
    first_retry_interval=timedelta(seconds=1),
    backoff_coefficient=2,
    max_retry_interval=timedelta(seconds=8),
    max_number_of_attempts=6,
)
MAX_ACTIONS = 40
FIRST_RECHECK = 300
"""Seconds after which a run that waits for its turn asks again, in case the limits have been raised."""


class _Renew(Exception):
    """The history is long enough."""


class _MovedOn(Exception):
    """The work no longer needs the turn that it was waiting for."""


class Driver:
    """A run starts from wherever its work is, so it can be replaced, or continued as new, at any step."""

    def __init__(self, ctx: task.OrchestrationContext, checkpoint: Checkpoint) -> None:
        self.ctx, self.checkpoint, self.actions = ctx, checkpoint, 0

    def at(self, *phases: str) -> bool:
        return not self.checkpoint["over"] and self.checkpoint["phase"] in phases

    def through(self, step: Step[Any]) -> Tasks[None]:
        """Runs the step for as long as the work is in its phase."""
        while self.at(step.phase):
            yield from self.do(step)

    def do(self, *steps: Step[Any]) -> Tasks[None]:
        """Waits until the work is due or a hint comes, and for any paced calls. Then runs the steps, in parallel."""
        wishes = {step: wish for step in steps if (wish := self._wish(step))}
        for wish in wishes.values() if self.checkpoint["throttled"] else []:
            self._tell_the_pacer(wish, "pause", until=self.checkpoint["wake_at"] or 0)
        yield from self._wait()
        tickets = {}
        try:
            for step in wishes:
                tickets[step] = yield from self._wait_for_a_turn(step)
        except _MovedOn:
            return
        activities = [self._call(step, self.checkpoint) for step in steps]
        answers: list[Checkpoint] = [(yield activities[0])] if len(steps) == 1 else (yield task.when_all(activities))
        for step, answer in zip(steps, answers, strict=True):
            made = answer.pop("calls", 0)
            if (ticket := tickets.get(step)) and made != ticket["paid"]:
                self._tell_the_pacer(wishes[step], "settle", pace=wishes[step]["pace"], held=ticket, made=made)
            self._start(answer.pop("children", []))
        self.checkpoint = max(answers, key=lambda answer: answer["version"])

    def _call(self, step: Step[Any], given: Checkpoint) -> task.Task[Checkpoint]:
        self.actions += 1
        return self.ctx.call_activity(step.function_name, input=given, retry_policy=RETRY)

    def _start(self, children: list[Checkpoint]) -> None:
        """Nothing waits for them, and the sweeper knows each one."""
        for child in children:
            self.actions += 1
            instance = instance_id(child["work_id"], child["run"])
            self.ctx.call_sub_orchestrator(kind_of(child["work_id"]), input=child, instance_id=instance)

    def _now(self) -> float:
        return self.ctx.current_utc_datetime.replace(tzinfo=UTC).timestamp()

    def _timer(self, at: float) -> task.TimerTask:
        self.actions += 1
        return self.ctx.create_timer(datetime.fromtimestamp(at, UTC))

    def _wait(self) -> Tasks[None]:
        wake_at = self.checkpoint["wake_at"]
        if self.actions >= MAX_ACTIONS:
            raise _Renew
        hint = self.ctx.wait_for_external_event(HINT)
        if wake_at is None:
            yield hint
        else:
            # A timer can fire up to a second early, so a second one is set a second late.
            for margin in (0, 1):
                if not hint.is_complete and self._now() < wake_at:
                    timer = self._timer(wake_at + margin)
                    yield task.when_any([hint, timer])
                    timer.cancel()
        # One read of the ledger answers every hint so far. A wait that is left open would swallow the next.
        while not hint.cancel():
            self.actions += 1
            hint = self.ctx.wait_for_external_event(HINT)

    def _wish(self, step: Step[Any]) -> Wish | None:
        traffic, pace = step.expected_traffic(), None
        with suppress(NotConfigured):  # which the activity will report
            pace = traffic.pace()
        if pace is None or self.checkpoint.get("unpaced") == step.name:
            return None
        is_backlog = traffic.gives_way or (self.checkpoint.get("is_a_member", False) and traffic.bulk == 1)
        gives_way = is_backlog and not self.checkpoint.get("is_recovering")
        return Wish(step=step.function_name, pace=pace, calls=traffic.calls, seats=traffic.bulk, gives_way=gives_way)

    def _wait_for_a_turn(self, step: Step[Any]) -> Tasks[Ticket | None]:
        began, ticket = self._now(), None
        while wish := self._wish(step):
            if self.actions >= 2 * MAX_ACTIONS:
                raise _Renew
            self.actions += 1
            request = {"wish": wish, "now": self._now(), "held": ticket}
            try:
                answer: Ticket = yield self.ctx.call_entity(_pacer(wish), "ask", request)
            except task.TaskFailedError:
                return None  # entity calls have no retry policy, and one unpaced call costs at most a 429
            ticket, now = answer, self._now()
            if ticket["is_booked"] and ticket["at"] <= now:
                return ticket
            self.ctx.set_custom_status({"pacedUntil": ticket["at"]})  # tells the sweeper that this is no stall
            hint = self.ctx.wait_for_external_event(HINT)
            timer = self._timer(min(ticket["at"], now + max(FIRST_RECHECK, now - began)))
            yield task.when_any([hint, timer])
            timer.cancel()
            if not hint.cancel() and (yield from self._has_moved_on(step)):
                self._tell_the_pacer(wish, "settle", pace=wish["pace"], held=ticket, made=0)
                raise _MovedOn
        return None

    def _has_moved_on(self, step: Step[Any]) -> Tasks[bool]:
        """As by a cancel. The activity only reads, so that no hint can get a call past the pacer."""
        before = self.checkpoint
        self.checkpoint = yield self._call(step, before | {"only_reads": True})
        return any(before.get(part) != self.checkpoint.get(part) for part in ("over", "phase", "outcomes", "unpaced"))

    def _tell_the_pacer(self, wish: Wish, operation: str, **facts: object) -> None:
        self.actions += 1
        self.ctx.signal_entity(_pacer(wish), operation, facts | {"now": self._now()})


def _pacer(wish: Wish) -> EntityInstanceId:
    return EntityInstanceId(PACER, wish["pace"]["provider"])


def orchestrator(name: str, drive: Callable[[Driver], Tasks[None]]) -> Callable[..., Tasks[None]]:
    """The Durable orchestrator function of a workflow."""

    def function(ctx: task.OrchestrationContext, checkpoint: Checkpoint) -> Tasks[None]:
        run = Driver(ctx, checkpoint)
        try:
            yield from drive(run)
        except _Renew:
            pass
        else:
            if run.checkpoint["over"]:
                return
            if not run.actions:
                raise RuntimeError(f"{name} has no step for the phase {checkpoint['phase']}")
        ctx.continue_as_new(run.checkpoint, save_events=True)

    function.__name__ = name
    return function
