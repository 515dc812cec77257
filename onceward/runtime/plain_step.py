"""A step that is harmless to repeat: it reads, or works something out."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from onceward.domain.effects import Refused
from onceward.domain.outcomes import Failed
from onceward.domain.work import Work
from onceward.ledger.context import StepContext
from onceward.runtime.parameters import Function, as_json
from onceward.runtime.step import Step


@dataclass(eq=False, kw_only=True)
class PlainStep[R](Step[R]):
    function: Function
    timeout: timedelta

    async def run(self, ctx: StepContext[Any], key: str) -> None:
        ending = await read_patiently(ctx, self._call(ctx.work, self.function.bind(ctx.work)), self.timeout)

        def store(work: Work[Any], _now: datetime) -> None:
            assert work.progress
            if key not in work.progress.current or ending is None:
                return
            if isinstance(ending, Failed):
                work.conclude(Failed, step=key, note=str(ending)[:1000] or None)
                return
            value, stored = ending
            work.progress.results[key] = stored
            work.conclude(value if self.branches_on else None, step=key)

        await ctx.change(store)

    async def _call(self, work: Work[Any], arguments: dict[str, object]) -> tuple[Any, object] | Failed:
        try:
            value = await self.function.call(work, arguments)
        except Refused as refusal:
            return Failed(refusal.cause)
        except Failed as failure:
            return failure
        return self.branches_on(value) if self.branches_on else value, as_json(self.function.returns, value)


async def read_patiently[A](ctx: StepContext[Any], call: Coroutine[Any, Any, A], within: timedelta) -> A | None:
    """Like `ctx.read`. The sweeper is told that it may be slow only if it is, which saves most steps a commit."""
    task = asyncio.create_task(call)
    if not (await asyncio.wait([task], timeout=min(within, ctx.record.ledger.patience / 2).total_seconds()))[0]:
        await ctx.take_time(within)
    return await ctx.read(task, ctx.first_retry, within=within)
