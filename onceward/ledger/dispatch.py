"""Starts and wakes runs right after a commit. Whatever fails here is left to the sweeper."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from onceward.domain.checkpoint import instance_id
from onceward.domain.engine import Engine
from onceward.domain.problems import Unavailable
from onceward.domain.work import Work
from onceward.ledger.records import Record, utcnow


async def start(engine: Engine, work: Work[Any]) -> None:
    if not work.over:
        with suppress(Unavailable):
            await engine.start(work.kind, work.checkpoint(utcnow()))


async def wake(engine: Engine, record: Record[Any]) -> None:
    """Hints the run, or replaces it if it is gone: work that waited needs no run until now."""
    work = record.work
    if not work.run.hinted:
        return
    with suppress(Unavailable):
        if not await engine.hint(instance_id(work.id, work.run.number)):
            await replace(engine, record, "run_missing")


async def replace(engine: Engine, record: Record[Any], reason: str) -> None:
    seen = record.work.run

    def take_over(work: Work[Any], now: datetime) -> bool:
        if work.over or (work.run.number, work.run.expected) != (seen.number, seen.expected):
            return False  # it has moved since it was judged
        work.run.number += 1
        work.run.restarts += 1
        work.run.expected, work.run.excused, work.filed = now, None, None
        work.note("run_replaced", now, recovery=True, reason=reason)
        return True

    if await record.change(take_over):
        await start(engine, record.work)
