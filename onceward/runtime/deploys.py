"""Work that meets an orchestrator other than the one under which it came this far."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from onceward.domain import attention
from onceward.domain.outcomes import DONE, SKIPPED
from onceward.domain.records import Doubt, Progress
from onceward.domain.work import Work
from onceward.runtime.process import OutcomeGone, Process, replay

CHANGED = "workflow_changed"
MAX_STEPS = 1000


def align(work: Work[Any], now: datetime, process: Process, steps: list[str]) -> bool:
    """Skips new steps that the work is already past. If its way here is gone, it stops, and this is False."""
    assert work.progress
    try:
        trouble = _skip_new_steps(work.progress, process)
    except OutcomeGone as gone:
        trouble = f"The step {gone} ended in a way that it no longer can."
    if trouble:
        check = "Deploy the orchestrator that it ran under and retry; or abandon it."
        attention.open(work, now, Doubt.INTERVENTION, CHANGED, known=trouble, check=check)
        work.resume_at(None)
        return False
    if work.attention and work.attention.reason == CHANGED:
        attention.clear(work, now)
    work.progress.known = steps
    return True


def _skip_new_steps(progress: Progress, process: Process) -> str | None:
    """Or says why that can't be done."""
    outcomes = dict(progress.outcomes)
    while True:
        position = replay(process, outcomes)
        behind = [key for key in (*outcomes, *progress.current) if key not in position.reached]
        if not behind:
            progress.outcomes = outcomes
            return None
        lost = f"The work has been to the step {behind[0]}, and the deployed orchestrator doesn't lead there."
        new = [call for call in position.calls if call.key not in progress.current]
        # A step that was there before has been moved, and skipping it would leave it out for good.
        if not new or any(call.step.name in progress.known for call in new) or len(outcomes) > MAX_STEPS:
            return lost
        if deciding := [call.step.name for call in new if call.step.branches_on or call.step.decides]:
            return f"{lost} It comes to {deciding[0]} first, whose outcome can't be assumed."
        outcomes |= {call.key: SKIPPED for call in new}


def progress_at(phase: str, process: Process, assumed: Mapping[str, str]) -> Progress:
    """For work that has only a phase, as 0.2.0 stored it: the steps before that phase's are done.

    `assumed` gives, by key, the outcomes of those that branch. If no step has the phase, the work begins at the top.
    """
    outcomes = dict(assumed)
    while (calls := replay(process, outcomes).calls) and len(outcomes) < MAX_STEPS:
        if calls[0].step.phase == phase:
            return Progress(outcomes=outcomes, current=dict.fromkeys(call.key for call in calls))
        if any(call.step.branches_on for call in calls):
            break
        outcomes |= {call.key: DONE for call in calls}
    return Progress()
