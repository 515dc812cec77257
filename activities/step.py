"""What every activity does around its own part."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

import azure.durable_functions as df
from durabletask import task

from onceward.domain.problems import NotConfigured
from onceward.domain.step import Extras, Step
from onceward.domain.work import Kind
from onceward.ledger.log import log_failure, logger
from onceward.ledger.signals import signals
from onceward.ledger.turn import Turn
from onceward.services import Services, services

type Body[T] = Callable[[Turn[T], Services], Awaitable[Extras | None]]


class StepFailed(Exception):
    """Stands in for the real exception, whose message would be written to the history."""


def step[T](blueprint: df.Blueprint, kind: Kind[T], *phases: str) -> Callable[[Body[T]], object]:
    """Registers an activity under its function's name. It runs only while its work is in one of these phases."""

    def register(body: Body[T]) -> object:
        async def activity(_: task.ActivityContext, given: dict[str, Any]) -> Any:
            with signals.span(
                body.__name__, {"workId": given["work_id"], "run": given["run"], "phase": given["phase"]}
            ):
                try:
                    return await _run(body, kind, phases, given["work_id"], given["run"])
                except Exception as error:
                    log_failure(body.__name__, error, given["work_id"])
                    if isinstance(error, NotConfigured):
                        logger.error(error.detail)
                    failure = StepFailed(type(error).__name__)
                raise failure

        activity.__name__ = body.__name__
        return blueprint.activity_trigger(input_name="given")(activity)

    return register


async def _run[T](body: Body[T], kind: Kind[T], phases: tuple[str, ...], work_id: str, run: int) -> Step:
    app = services()
    turn = Turn(await app.ledger.open(work_id, kind.record), app.settings.first_retry)
    extras = None
    # Work that expects no step waits for something to be stored, and a hint alone is not that.
    if turn.work.run.number == run and turn.work.phase in phases and turn.work.run.expected and not turn.work.over:
        extras = await body(turn, app)
        await turn.end()
    result = turn.work.step(datetime.now(UTC))
    result["over"] |= turn.work.run.number != run
    result.update(extras or {})  # type: ignore[typeddict-item]
    return result
