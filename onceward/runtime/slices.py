"""Work that has just been admitted together takes its bulk step together, inside the activity that admitted it."""

import asyncio
from collections.abc import Sequence
from typing import Any

from onceward.bulk.party import together
from onceward.domain.records import step_of
from onceward.domain.work import Work
from onceward.ledger.context import StepContext
from onceward.ledger.log import log_failure
from onceward.ledger.records import Record, utcnow
from onceward.runtime.definition import Definition
from onceward.runtime.step import Step


async def take_along[T](ctx: StepContext[Any], workflow: Definition[T], records: Sequence[Record[T]]) -> None:
    """Any that is not finished by that, because it waits, is in doubt or has more to do, gets a run of its own."""

    async def take(record: Record[T], step: Step[Any]) -> None:
        try:
            ctx.children.extend((await workflow.perform(step, record)).children)
        except Exception as error:  # its own run will try again, and the others go on
            log_failure(step.function_name, error, record.work.id)

    due = [(record, step) for record in records if (step := _bulk_step_due(workflow, record.work))]
    if due:
        await _showing_life(ctx, asyncio.create_task(together(take(*each) for each in due)))
    ctx.children += [record.work for record in records]


async def _showing_life(ctx: StepContext[Any], job: asyncio.Task[Any]) -> None:
    """The sweeper is put off only a little at a time, so that it soon replaces a run that is lost meanwhile."""
    beat = ctx.record.ledger.patience / 2
    while not (await asyncio.wait([job], timeout=beat.total_seconds()))[0]:
        await ctx.take_time(beat)
    job.result()


def _bulk_step_due[T](workflow: Definition[T], work: Work[T]) -> Step[Any] | None:
    is_due = work.run.expected is not None and work.run.expected <= utcnow() and not work.finished_at
    in_hand = [workflow.steps.get(step_of(key)) for key in work.progress.current] if is_due and work.progress else []
    return next((step for step in in_hand if step and step.traffic.bulk > 1), None)
