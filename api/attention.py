"""The attention queue, and resolutions."""

from datetime import timedelta
from functools import partial

from fastapi import APIRouter

from api.context import ItemId, change_and_wake, current_caller, readable
from api.scenarios import SCENARIOS
from api.views import Listing, Summary
from api.work import Paged
from onceward.domain import resolutions
from onceward.domain.base import Model, Name, Text
from onceward.domain.effects import REFERENCE, Finding, Untraceable
from onceward.domain.journal import with_draft
from onceward.domain.people import Verb
from onceward.domain.records import Attention, Effect, Resolution
from onceward.domain.resolutions import Word
from onceward.domain.work import State
from onceward.ledger.records import AnyWork
from onceward.ledger.turn import ask
from onceward.services import services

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
    name, witness = resolutions.effect_to_check(work, word), SCENARIOS[work.scenario].witness
    if name is None or witness is None:
        return Untraceable()
    effect = work.effects[name]
    request = with_draft(effect) | ({REFERENCE: word.reference} if word.reference else {})

    async def look_up() -> Finding:
        return await witness(services(), work, name, request)

    return await ask(look_up(), work.id, CHECK_TIMEOUT)
