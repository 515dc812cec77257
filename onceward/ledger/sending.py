"""The calls and commits that take one effect through the journal."""

import secrets
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from onceward.domain import drafts
from onceward.domain.base import Json
from onceward.domain.effects import TOO_SLOW, Absent, Answer, Finding, NotTaken, Sent, Target, TwoStepTarget, Unknown
from onceward.domain.journal import Journal, with_draft
from onceward.domain.records import Watermark
from onceward.domain.recovery import is_paused
from onceward.domain.work import Work
from onceward.ledger.records import Transition, utcnow

if TYPE_CHECKING:
    from onceward.ledger.context import StepContext


class Sending[T]:
    def __init__(self, ctx: StepContext[T], name: str, target: Target, request: Json) -> None:
        self._ctx, self._name, self._target, self._request = ctx, name, target, request
        self._journal = Journal(name, target.contract, ctx.first_retry, two_steps=hasattr(target, "draft"))

    async def perform(self, then: Transition[T, None], allowed: Transition[T, bool], authority: str) -> None:
        ctx, name, target, journal = self._ctx, self._name, self._target, self._journal
        sender, finding = secrets.token_hex(4), await self._look_up()
        if isinstance(finding, Absent) and finding.outdated and not await self._discard_outdated(finding.outdated):
            finding = Unknown("A draft from an earlier request could not be deleted.")

        def follow(work: Work[T], now: datetime) -> None:
            if work.has(name, Watermark.SENT, Watermark.REFUSED):
                then(work, now)

        def begin(work: Work[T], now: datetime) -> datetime | None:
            if not allowed(work, now):
                return None
            if name not in work.effects:
                journal.open(work, now, self._request)
            was_under_way = work.effects[name].is_under_way
            if not journal.is_clear(work, now, finding):
                follow(work, now)
                return None
            if (
                was_under_way
                and not work.has(name, Watermark.SENDING)
                and work.progress
                and work.progress.is_interrupted
            ):
                return None  # it was only being settled, and is no longer wanted
            if journal.needs_draft(work.effects[name]):
                journal.begin_draft(work, now)
            else:
                journal.begin(work, now, sender, authority)
            return now

        began = await ctx.change(begin)
        if began and (effect := ctx.work.effects.get(name)) and journal.needs_draft(effect):
            assert isinstance(target, TwoStepTarget)
            drafted = await self._call(began, partial(target.draft, effect.key, effect.request))
            stored = self._if_still(effect.key, partial(journal.end_draft, answer=drafted))
            began = await ctx.change(begin if isinstance(drafted, Sent) else follow, regardless=stored)
        # If the watermark's reply was slow, the effect may have been settled meanwhile.
        if began and (effect := ctx.work.effects.get(name)) and sender in effect.unanswered:
            answer = await self._call(began, partial(target.send, effect.key, journal.outgoing(effect, began)))
            stored = self._if_still(effect.key, partial(journal.end, sender=sender, answer=answer))
            await ctx.change(follow, regardless=stored)

    async def withdraw(self) -> bool:
        if self._ctx.work.has(self._name, Watermark.SENDING):
            await self._ctx.change(partial(self._journal.withdraw, finding=await self._look_up()))
        return not self._ctx.work.has(self._name, Watermark.SENDING)

    async def remove_drafts(self, target: TwoStepTarget) -> None:
        ctx, looked_at = self._ctx, utcnow()
        if not (found := await ctx.read(target.leftovers(self._journal.key(ctx.work), self._request), ctx.first_retry)):
            return
        strays = drafts.strays(ctx.work, self._name, found)
        if strays.drafts:
            await ctx.record.reload()  # work that has been taken up again may be using one of them
        removed: list[str] = []
        remaining = list(strays.final)
        for draft in strays.drafts if ctx.holds else []:
            if (gone := await ctx.read(target.discard(draft), ctx.first_retry)) is None:
                return
            (removed if gone else remaining).append(draft)
        follow = partial(drafts.follow_look, looked_at=looked_at, life=target.draft_life, least=ctx.first_retry)
        await ctx.change(partial(follow, removed=removed, remaining=remaining))

    async def _discard_outdated(self, draft_ids: tuple[str, ...]) -> bool:
        """A request to send one of them may still be on its way, so they go before anything else is sent."""
        ctx, target = self._ctx, self._target
        assert isinstance(target, TwoStepTarget)
        await ctx.record.reload()  # if the work has moved on, they may be newer than this activity
        return ctx.holds and all([await ctx.ask(target.discard(draft)) is True for draft in draft_ids])

    async def _look_up(self) -> Finding | None:
        effect = self._ctx.work.effects.get(self._name)
        if not self._journal.must_look(effect) or (effect and (effect.settled or is_paused(effect, utcnow()))):
            return None
        key, request = self._journal.key(self._ctx.work), with_draft(effect) if effect else self._request
        return await self._ctx.ask(self._target.look_up(key, request), self._target.contract.timeout)

    async def _call(self, began: datetime, call: Callable[[], Awaitable[Answer]]) -> Answer:
        """Others count on no request leaving after the lease, however long this process was paused."""
        left = began + self._target.contract.timeout - utcnow()
        return await self._ctx.ask(call(), left) if left > timedelta(0) else NotTaken(TOO_SLOW)

    def _if_still(self, key: str, transition: Transition[T, None]) -> Transition[T, None]:
        def apply(work: Work[T], now: datetime) -> None:
            if self._name in work.effects and work.effects[self._name].key == key:
                transition(work, now)

        return apply
