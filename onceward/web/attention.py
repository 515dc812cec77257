"""The attention queue, and resolutions."""

from datetime import timedelta
from functools import partial

from fastapi import APIRouter

from onceward.domain import resolutions
from onceward.domain.base import Model, Name, Text
from onceward.domain.effects import REFERENCE, Finding, Untraceable
from onceward.domain.journal import with_draft
from onceward.domain.people import Verb
from onceward.domain.problems import Invalid
from onceward.domain.records import Attention, Effect, Resolution
from onceward.domain.resolutions import Word
from onceward.domain.work import State
from onceward.ledger.context import ask
from onceward.ledger.records import AnyWork
from onceward.web.context import ItemId, change_and_wake, current_caller, readable, workflow_of
from onceward.web.views import Listing, Summary
from onceward.web.work import Paged

router = APIRouter(tags=["attention"])

CHECK_TIMEOUT = timedelta(seconds=20)


class Item(Attention):
    work_id: str
    title: str
    sent: Effect | None
    """The journal's entry, with the frozen request."""


class Ruling(Model):
    resolution: Resolution
    reason: Text
    reference: Name | None = None
    """With `happened`: the provider's id for what you found."""


@router.get("/attention")
async def list_attention(paging: Paged) -> Listing[Item]:
    """Oldest first."""
    page = await paging.read(State.ATTENTION)
    items = [
        Item(work_id=work.id, title=work.title, sent=work.effects.get(item.effect or ""), **dict(item))
        for work in page.items
        if (item := work.attention)
    ]
    return Listing(items=items, next=page.next, unreadable=page.unreadable)


@router.post("/attention/{id}/resolution")
async def resolve(item_id: ItemId, ruling: Ruling) -> Summary:
    """`happened` is checked against the provider, where that can be asked."""
    record, caller = await readable(item_id), current_caller.get()
    caller.require_person(record.work.scenario, Verb.OPERATE)
    word = Word(item_id, ruling.resolution, ruling.reason, ruling.reference)
    finding = await _ask_the_provider(record.work, word)
    await change_and_wake(record, partial(resolutions.resolve, word=word, caller=caller, finding=finding))
    return Summary.of(record.work)


async def _ask_the_provider(work: AnyWork, word: Word) -> Finding:
    if (name := resolutions.effect_to_check(work, word)) is None:
        return Untraceable()
    workflow = workflow_of(work.id)
    request = with_draft(work.effects[name]) | ({REFERENCE: word.reference} if word.reference else {})

    async def look_up() -> Finding | Invalid:
        try:
            return await workflow.ask_the_provider((await readable(work.id, workflow.record)).work, name, request)
        except Invalid as wrong_reference:
            return wrong_reference

    if isinstance(finding := await ask(look_up(), work.id, CHECK_TIMEOUT), Invalid):
        raise finding
    return finding
