"""A step that starts a piece of work for each item, and waits for them all."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import batched
from math import ceil
from typing import TYPE_CHECKING, Any

from onceward.bulk.party import together
from onceward.domain.base import Json
from onceward.domain.outcomes import Cancelled, Failed
from onceward.domain.pacing import burst
from onceward.domain.problems import Conflict, TooLarge
from onceward.domain.records import Interruption, step_of
from onceward.domain.work import State, Submission, Work, next_backoff
from onceward.ledger import admission, keys, lists
from onceward.ledger.context import READ_TIMEOUT, StepContext
from onceward.ledger.records import Record, utcnow
from onceward.runtime.definition import Definition
from onceward.runtime.parameters import Function, as_json
from onceward.runtime.plain_step import read_patiently
from onceward.runtime.services import services
from onceward.runtime.slices import take_along
from onceward.runtime.step import UNPACED, Step, Traffic

if TYPE_CHECKING:
    from onceward.runtime.workflow import Workflow

MAX_CHILDREN = 10_000
AT_ONCE = 50


@dataclass(eq=False, kw_only=True)
class Children(Step[bool]):
    """Its tally is in the results: the frozen `items`, their `total`, how many are `admitted`, and `conflicts`."""

    function: Function
    of: Workflow[Any]

    def is_busy(self, work: Work[Any], key: str) -> bool:
        tally = _tally(work, key)
        return tally is not None and not tally.get("ended")

    def expected_traffic(self) -> Traffic:
        """That of the children's bulk step, which they take along with this one."""
        theirs = self._bulk_traffic()
        return Traffic(theirs.pace, theirs.calls * ceil(self._slice_size() / theirs.bulk), gives_way=True)

    def has_calls_to_make(self, work: Work[Any]) -> bool:
        tallies = [
            _tally(work, key) for key in (work.progress.current if work.progress else ()) if step_of(key) == self.name
        ]
        if work.progress and work.progress.is_interrupted:
            return not tallies
        return not any(tally and tally["admitted"] == tally["total"] for tally in tallies)

    def _bulk_traffic(self) -> Traffic:
        return next((step.traffic for step in self.of.steps.values() if step.traffic.bulk > 1), UNPACED)

    def _slice_size(self) -> int:
        """A slice's calls leave together, so they must fit in a burst."""
        theirs = self._bulk_traffic()
        pace = theirs.pace()
        return min(AT_ONCE, theirs.bulk * max(1, burst(pace) // theirs.calls)) if pace else AT_ONCE

    def has_admitted(self, work: Work[Any]) -> bool:
        results = work.progress.results if work.progress else {}
        return any(tally["admitted"] for key, tally in results.items() if step_of(key) == self.name)

    async def run(self, ctx: StepContext[Any], key: str) -> None:
        assert ctx.work.progress
        if _tally(ctx.work, key) is None:
            await self._list_items(ctx, key)
        if not ctx.holds or (tally := _tally(ctx.work, key)) is None:
            return
        unwanted = ctx.work.progress.is_interrupted
        if tally["admitted"] < tally["total"] and not unwanted:
            await self._admit_some(ctx, key, tally)
        else:
            await self._wait(ctx, key, unwanted)

    async def _list_items(self, ctx: StepContext[Any], key: str) -> None:
        async def listed() -> list[Json] | Failed:
            try:
                items = list(await self.function.call(ctx.work, arguments))
            except Failed as failure:
                return failure
            if len(items) > MAX_CHILDREN:
                return Failed(f"One step starts at most {MAX_CHILDREN:,} children.")
            return [as_json(self.of.input_type, item) for item in items]

        arguments = self.function.bind(ctx.work)
        items = await read_patiently(ctx, listed(), READ_TIMEOUT)
        if isinstance(items, Failed):
            await ctx.change(lambda work, _: work.conclude(Failed, step=key, note=str(items)))
        elif items is not None:
            address = await services().documents.put(ctx.work.id, json.dumps(items).encode())
            tally = {"items": address, "total": len(items), "admitted": 0, "conflicts": 0}
            await ctx.change(lambda work, _: work.progress and work.progress.results.setdefault(key, tally))

    async def _admit_some(self, ctx: StepContext[Any], key: str, tally: Json) -> None:
        parent, first = ctx.work, tally["admitted"]
        items = json.loads(await services().documents.get(tally["items"]))[first : first + self._slice_size()]

        async def admit(index: int, item: Json) -> bool:
            request = Submission(
                input_id=f"{_group(parent, key)}.{index}",
                by=parent.requester,
                at=utcnow(),
                first_seen=parent.entered_at,
            )
            try:
                new, again = self.of.submit(self.of.input_type.model_validate(item), request)
                place = keys.place(_group(parent, key), index, index + 1)

                def join(work: Work[Any], now: datetime) -> None:
                    again(work, now)
                    _join(work, place, parent)

                _join(new, place, parent)
                child = await admission.enter(ctx.record.ledger, new, join)
            except Conflict, TooLarge:
                return False
            if child.work.input_id == request.input_id:
                ours.append(child)
            return True

        ours: list[Record[Any]] = []
        admitted = await together(admit(index, item) for index, item in enumerate(items, first))
        await take_along(ctx, self.of, ours)

        def count(work: Work[Any], now: datetime) -> None:
            if (stored := _tally(work, key)) and stored["admitted"] == first:  # or another run has counted them
                stored |= {"admitted": first + len(items), "conflicts": stored["conflicts"] + admitted.count(False)}
                work.resume_at(now)

        await ctx.change(count)

    async def _wait(self, ctx: StepContext[Any], key: str, unwanted: bool) -> None:
        unsuccessful = await lists.members(ctx.record.ledger, _group(ctx.work, key))
        still_open = any(member.state is not State.DONE for member in unsuccessful)
        if unwanted:
            await cancel_children(ctx, self.of, _group(ctx.work, key), _group(ctx.work, key))

        def follow(work: Work[Any], now: datetime) -> None:
            if still_open or (tally := _tally(work, key)) is None:
                work.resume_at(_next_look(work.entered_at, now))
                return
            tally["ended"] = True
            assert work.progress
            if tally["admitted"] > tally["conflicts"] + len(unsuccessful) and key not in work.progress.fruitful:
                work.progress.fruitful.append(key)
            if not unwanted:  # otherwise the interruption is raised here, now that the step is no longer busy
                all_well = not (unsuccessful or tally["conflicts"])
                why = f"Of {tally['total']}, {len(unsuccessful)} failed and {tally['conflicts']} conflicted."
                work.conclude(all_well, step=key, note=None if all_well else why)

        await ctx.change(follow)


async def cancel_children(ctx: StepContext[Any], of: Definition[Any], group: str, input_id: str) -> None:
    """Cancels the open members of a group, other than those that came from another input. The sweeper wakes them."""
    interruption = Interruption(code=Cancelled.code, reason=f"{ctx.work.id} is no longer wanted.")

    async def cancel(work_id: str) -> None:
        child = await ctx.record.ledger.open(work_id, of.record)
        has_been_told = child.work.progress and child.work.progress.interruption
        if child.work.input_id.startswith(f"{input_id}.") and not has_been_told:
            with suppress(Conflict):
                await child.change(partial(of.interrupt, interruption=interruption))

    members = await lists.members(ctx.record.ledger, group)
    for some in batched(
        (member.work_id for member in members if member.state is not State.DONE), AT_ONCE, strict=False
    ):
        await asyncio.gather(*map(cancel, some))


def _next_look(since: datetime, now: datetime) -> datetime:
    """Children that have taken hours are waiting for people, and each look costs a write."""
    longest = min(max((now - since) / 20, timedelta(minutes=1)), timedelta(minutes=15))
    return next_backoff(since, now, timedelta(seconds=1), longest)


def _tally(work: Work[Any], key: str) -> Json | None:
    return work.progress.results.get(key) if work.progress else None


def _group(parent: Work[Any], key: str) -> str:
    return f"{parent.id}.{parent.round}.{key}"


def _join(child: Work[Any], place: str, parent: Work[Any]) -> None:
    """Nobody who sent the parent in may approve its children."""
    child.groups += [place] * (place not in child.groups)
    child.submitters += [each for each in parent.submitters if each not in child.submitters]
