"""One orchestration instance in memory: as much of `OrchestrationContext` as Onceward's orchestrators use.

Its generator stays alive between turns, so nothing is replayed.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from durabletask import task
from durabletask.client import OrchestrationStatus
from durabletask.entities import EntityInstanceId

if TYPE_CHECKING:
    from onceward.testing.hub import Hub


def copied(value: Any) -> Any:
    """Only JSON crosses the engine."""
    return json.loads(json.dumps(value))


class Instance:
    _steps: Generator[task.Task[Any], Any, Any] | None
    _next: tuple[Any, bool] | None

    def __init__(self, hub: Hub, name: str, instance_id: str, given: Any) -> None:
        self._hub, self.name, self.instance_id = hub, name, instance_id
        self.status, self.custom_status, self.output = OrchestrationStatus.PENDING, None, None
        self.created_at = self.current_utc_datetime = _now()
        self.ended = asyncio.Event()
        self._events: dict[str, list[Any]] = defaultdict(list)
        self._begin(given)

    def receive(self, name: str, data: Any) -> None:
        if waits := self._waits[name.casefold()]:
            self._complete(waits.pop(0), data)
        else:
            self._events[name.casefold()].append(data)

    def end(self, status: OrchestrationStatus) -> None:
        self.status, self._steps = status, None
        self.ended.set()

    def call_activity(self, name: str, *, input: Any = None, retry_policy: task.RetryPolicy | None = None) -> Any:  # noqa: A002
        return self._follow(self._with_retries(name, copied(input), retry_policy, self._execution))

    def call_entity(self, entity: EntityInstanceId, operation: str, given: Any = None) -> Any:
        return self._follow(self._hub.operate(entity, operation, copied(given)))

    def signal_entity(self, entity: EntityInstanceId, operation: str, given: Any = None) -> None:
        self.call_entity(entity, operation, given)

    def call_sub_orchestrator(self, name: str, *, input: Any, instance_id: str) -> Any:  # noqa: A002
        return self._follow(self._hub.run_child(name, instance_id, copied(input)))

    def create_timer(self, fire_at: datetime) -> task.TimerTask:
        timer, delay = task.TimerTask(), (fire_at.replace(tzinfo=None) - _now()).total_seconds()
        timer.set_cancel_handler(self._hub.loop.call_later(delay, self._complete, timer, None).cancel)
        return timer

    def wait_for_external_event(self, name: str) -> task.CancellableTask[Any]:
        wait, waits = task.CancellableTask[Any](), self._waits[name.casefold()]
        if early := self._events[name.casefold()]:
            wait.complete(early.pop(0))
        else:
            waits.append(wait)
            wait.set_cancel_handler(lambda: waits.remove(wait))
        return wait

    def set_custom_status(self, status: Any) -> None:
        self.custom_status = copied(status)

    def continue_as_new(self, given: Any, *, save_events: bool = False) -> None:
        self._next = (copied(given), save_events)

    def _begin(self, given: Any) -> None:
        self._execution = object()
        self._waits: dict[str, list[task.CancellableTask[Any]]] = defaultdict(list)
        self._next, self._steps = None, self._hub.orchestrators[self.name](self, given)
        self._awaited: task.Task[Any] | None = None
        self._soon(self._turn)

    def _soon(self, callback: Callable[[], None]) -> None:
        self._hub.loop.call_soon(callback, context=self._hub.loop.root)

    def _complete(self, pending: task.CompletableTask[Any], result: Any) -> None:
        pending.complete(result)
        self._soon(self._turn)

    def _turn(self) -> None:
        if self._steps is None:
            return
        self.status, self.current_utc_datetime = OrchestrationStatus.RUNNING, _now()
        try:
            while (awaited := self._awaited) is None or awaited.is_complete:
                if awaited and awaited.is_failed:
                    self._awaited = self._steps.throw(awaited.get_exception())
                else:
                    self._awaited = self._steps.send(awaited and awaited.get_result())
        except StopIteration as returned:
            self._finish(returned.value)
        except Exception as error:
            self._hub.failed(self, error)
            self.end(OrchestrationStatus.FAILED)

    def _finish(self, output: Any) -> None:
        if self._next is None:
            self.output = copied(output)
            self.end(OrchestrationStatus.COMPLETED)
            return
        given, save_events = self._next
        if not save_events:
            self._events.clear()
        self._begin(given)

    def _follow(self, work: Coroutine[Any, Any, Any]) -> task.CompletableTask[Any]:
        pending = task.CompletableTask[Any]()

        def settle(job: asyncio.Task[Any]) -> None:
            if job.cancelled():
                return
            if isinstance(error := job.exception(), Exception):
                pending.fail(str(error), Exception(str(error)))
                self._soon(self._turn)
            else:
                self._complete(pending, copied(job.result()))

        self._hub.loop.create_task(work).add_done_callback(settle)
        return pending

    async def _with_retries(self, name: str, given: Any, policy: task.RetryPolicy | None, execution: object) -> Any:
        for attempt in range(policy.max_number_of_attempts - 1 if policy else 0):
            assert policy
            try:
                return await self._hub.run_activity(name, given)
            except Exception:
                pause = policy.first_retry_interval * (policy.backoff_coefficient or 1) ** attempt
                await asyncio.sleep(min(pause, policy.max_retry_interval or pause).total_seconds())
                if self._steps is None or execution is not self._execution:
                    raise
        return await self._hub.run_activity(name, given)


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
