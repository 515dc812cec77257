"""A record as text: how it is read, whichever release wrote it, and how it is kept within a row."""

from typing import Any

from pydantic import ValidationError

from onceward.domain import approvals
from onceward.domain.base import STORED
from onceward.domain.problems import TooLarge, Unreadable, causes
from onceward.domain.records import Resolution, Watermark
from onceward.domain.work import Work
from onceward.ledger.table import MAX_TEXT

TIMELINE_PAGE = 40
CROWDED = MAX_TEXT // 4
"""From this size on, a record keeps no history."""
MAX_CONTENT = MAX_TEXT - CROWDED
"""The rest of the row is for the timeline and an attention item, so that work can always stop for a person."""


def decode[T](model: type[Work[T]], work_id: str, text: str) -> Work[T]:
    try:
        work = model.model_validate_json(text, context=STORED)
    except ValidationError as error:
        field, cause = causes(error.errors())[0]
        raise Unreadable(
            f"The record of {work_id} can't be read by this release ({field[:100]}: {cause}).", workId=work_id
        ) from None
    _fill_in(work)
    return work


def _fill_in(work: Work[Any]) -> None:
    """Adds what 0.2.0 didn't store. It changes nothing in a later record."""
    for later, approval in enumerate(reversed(work.approvals)):
        if approval.round is None:
            approval.round = -later
    for effect in work.effects.values():
        if effect.authority is None and effect.watermark is Watermark.SENDING and not work.rulings:
            effect.overruled = False  # that word was about an earlier send
    if work.attention and Resolution.ABANDON not in work.attention.resolutions:
        work.attention.resolutions.append(Resolution.ABANDON)
    for entry in work.timeline:
        if entry.by and entry.event in ("admitted", "phase"):
            work.add_submitter(entry.by)


def encode(work: Work[Any], before: Work[Any] | None) -> str:
    """Moves history into the work's attachments until it fits."""
    if len(work.timeline) >= 2 * TIMELINE_PAGE:
        _shed_timeline(work, TIMELINE_PAGE)
    text = _text(work)
    if len(text) < CROWDED:
        return text
    if len(work.timeline) > 1:
        _shed_timeline(work, len(work.timeline) - 1)
    in_force = approvals.standing(work).values()
    for approval in [approval for approval in work.approvals[:-1] if approval not in in_force]:
        work.attachments[f"approval|{approval.id}"] = approval.as_json()
        work.approvals.remove(approval)
    if _content_size(work) > max(MAX_CONTENT, _content_size(before) if before else 0):
        raise TooLarge(f"A record holds at most {MAX_CONTENT:,} characters of JSON. Keep large content in a document.")
    return _text(work)


def _shed_timeline(work: Work[Any], count: int) -> None:
    older, work.timeline = work.timeline[:count], work.timeline[count:]
    work.attachments[f"timeline|{older[-1].seq:09}"] = {"entries": [entry.as_json() for entry in older]}


def _text(work: Work[Any]) -> str:
    return work.model_dump_json(ensure_ascii=True, by_alias=True, round_trip=True)


def _content_size(work: Work[Any]) -> int:
    """What requests and steps have put there, without the journal's and the deciders' own bookkeeping."""
    content = {
        "data": True,
        "progress": {"results"},
        "effects": {"__all__": {"request"}},
        "approvals": {"__all__": {"subject", "reasons"}},
    }
    return len(work.model_dump_json(ensure_ascii=True, include=content))  # type: ignore[arg-type]
