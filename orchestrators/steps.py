"""The steps and waits that every orchestrator is written in."""

from collections.abc import Callable, Generator
from datetime import UTC, datetime, timedelta
from typing import Any

import azure.durable_functions as df
from durabletask import task
from durabletask.entities import EntityInstanceId

from onceward.domain.step import HINT, Pace, Step, instance_id

type Steps[R = None] = Generator[task.Task[Any], Any, R]

# An activity whose worker dies fails, and only a retry policy runs it again. After that the sweeper takes over.
RETRY = task.RetryPolicy(
    first_retry_interval=timedelta(seconds=1),
    backoff_coefficient=2,
    max_retry_interval=timedelta(seconds=8),
    max_number_of_attempts=6,
)
MAX_ACTIONS = 40
LONGEST_CHILD_WAIT = 30


class _Renew(Exception):
    """The history is long enough."""


class _Yield(Exception):
    """A child can't be hinted, so it leaves any long wait to its parent."""


class Run:
    """A run starts from whichever phase its work is in, so it can be replaced, or continued as new, at any step."""

    def __init__(self, ctx: task.OrchestrationContext, step: Step, is_child: bool) -> None:
        self.ctx, self.step, self.is_child, self.actions = ctx, step, is_child, 0

    def at(self, *phases: str) -> bool:
        return not self.step["over"] and self.step["phase"] in phases

    def do(self, activity: str, *, calls: int = 0) -> Steps:
        """Waits until the work is due or a hint comes, and for a time to make its `calls`. Then runs the activity."""
        pace = self.step["pace"] if calls else None
        if pace and self.step["throttled"]:
            self.ctx.signal_entity(_pacer(pace), "pause", {"until": self.step["wake_at"] or 0, "now": self._now()})
        yield from self._wait()
        if pace:
            yield from self._pace(pace, calls)
        self.actions += 1
        self.step = yield self.ctx.call_activity(activity, input=self.step, retry_policy=RETRY)

    def together(self, *activities: str) -> Steps:
        """Like `do`, with activities in parallel."""
        yield from self._wait()
        self.actions += len(activities)
        calls: list[task.Task[Step]] = [
            self.ctx.call_activity(name, input=self.step, retry_policy=RETRY) for name in activities
        ]
        steps: list[Step] = yield task.when_all(calls)
        self.step = max(steps, key=lambda step: step["version"])

    def child(self, orchestrator: str) -> Steps:
        """Waits like `do`, then hands the same work to a child orchestration."""
        yield from self._wait()
        self.actions += 1
        step = self.step | {"wake_at": 0}
        instance = f"{instance_id(step['work_id'], step['run'])}-v{step['version']}"
        self.step = yield self.ctx.call_sub_orchestrator(orchestrator, input=step, instance_id=instance)

    def start_children(self, orchestrator: str) -> None:
        """Starts the work that the last step admitted. Nothing waits for it, and the sweeper knows each piece."""
        for child in self.step.pop("children", []):
            self.actions += 1
            instance = instance_id(child["work_id"], child["run"])
            self.ctx.call_sub_orchestrator(orchestrator, input=child, instance_id=instance)

    def _now(self) -> float:
        return self.ctx.current_utc_datetime.replace(tzinfo=UTC).timestamp()

    def _timer(self, at: float) -> task.TimerTask:
        self.actions += 1
        return self.ctx.create_timer(datetime.fromtimestamp(at, UTC))

    def _wait(self) -> Steps:
        wake_at = self.step["wake_at"]
        if self.is_child and (wake_at is None or wake_at > self._now() + LONGEST_CHILD_WAIT):
            raise _Yield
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

    def _pace(self, pace: Pace, calls: int) -> Steps:
        """A time that was waited for is confirmed, since the provider may have asked for a pause meanwhile."""
        operation = "reserve"
        while self.actions < 2 * MAX_ACTIONS:
            self.actions += 1
            request = {"pace": pace, "now": self._now(), "calls": calls}
            try:
                slot = yield self.ctx.call_entity(_pacer(pace), operation, request)
            except task.TaskFailedError:
                return  # entity calls have no retry policy, and one unpaced call costs at most a 429
            if slot <= self._now():
                return
            self.ctx.set_custom_status({"pacedUntil": slot})  # tells the sweeper that this is no stall
            yield self._timer(slot)
            operation = "confirm"
        raise _Renew


def _pacer(pace: Pace) -> EntityInstanceId:
    return EntityInstanceId("pacer", pace["provider"])


def orchestration(blueprint: df.Blueprint, *, child: bool = False) -> Callable[[Callable[[Run], Steps]], object]:
    """Registers a process under its function's name, which is also the kind of work that it drives."""

    def register(process: Callable[[Run], Steps]) -> object:
        def orchestrator(ctx: task.OrchestrationContext, step: Step) -> Steps[Step | None]:
            run = Run(ctx, step, child)
            try:
                yield from process(run)
                if child or run.step["over"]:
                    return run.step
            except _Yield:
                return run.step
            except _Renew:
                pass
            if not run.actions:
                raise RuntimeError(f"{process.__name__} has no step for the phase {step['phase']}")
            ctx.continue_as_new(run.step, save_events=True)
            return None

        orchestrator.__name__ = process.__name__
        return blueprint.orchestration_trigger(context_name="context")(orchestrator)

    return register
