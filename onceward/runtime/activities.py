"""What every activity does around its step."""

from collections.abc import Awaitable, Callable
from typing import Any

from durabletask import task

from onceward.domain.checkpoint import Checkpoint
from onceward.domain.problems import NotConfigured
from onceward.ledger.log import log_failure, logger
from onceward.ledger.records import utcnow
from onceward.ledger.signals import signals
from onceward.runtime.definition import Definition
from onceward.runtime.limiter import metered
from onceward.runtime.services import services
from onceward.runtime.step import Step


class ActivityFailed(Exception):
    """Stands in for the real exception, whose message would be written to the history."""


def activity(workflow: Definition[Any], step: Step[Any]) -> Callable[..., Awaitable[Any]]:
    async def function(_: task.ActivityContext, given: dict[str, Any]) -> Any:
        with signals.span(step.name, {"workId": given["work_id"], "run": given["run"], "phase": given["phase"]}):
            try:
                return await take_step(workflow, step, given["work_id"], given["run"], only_reads="only_reads" in given)
            except Exception as error:
                log_failure(step.function_name, error, given["work_id"])
                if isinstance(error, NotConfigured):
                    logger.error(error.detail)
                failure = ActivityFailed(type(error).__name__)
            raise failure

    function.__name__ = step.function_name
    return function


async def take_step(
    workflow: Definition[Any], step: Step[Any], work_id: str, run: int, *, only_reads: bool = False
) -> Checkpoint:
    record = await services().ledger.open(work_id, workflow.record)
    # Work that expects no step waits for something to be stored, and a hint alone is not that.
    is_due = record.work.run.number == run and record.work.run.expected and not record.work.over
    with metered() as meter:
        children = (await workflow.perform(step, record)).children if is_due and not only_reads else []
    now = utcnow()
    checkpoint = record.work.checkpoint(now)
    checkpoint["over"] |= record.work.run.number != run
    checkpoint["calls"] = meter.calls
    if not step.has_calls_to_make(record.work):
        checkpoint["unpaced"] = step.name
    if started := [child.checkpoint(now) for child in children if not child.over]:
        checkpoint["children"] = started
    return checkpoint
