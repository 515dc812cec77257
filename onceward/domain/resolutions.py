"""What a person's word does to work that has stopped."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from onceward.domain.base import digest
from onceward.domain.effects import Absent, Finding, NotTaken, Sent, Unknown, Untraceable
from onceward.domain.people import Caller, Person, Verb
from onceward.domain.problems import Conflict, Invalid, Unavailable
from onceward.domain.records import Attention, Effect, Resolution, Ruling, Watermark
from onceward.domain.work import Work

ABANDONED = "abandoned"
RULINGS_KEPT = 20


@dataclass(frozen=True)
class Word:
    """All that a person says about one attention item."""

    item_id: str
    resolution: Resolution
    reason: str
    reference: str | None = None

    def __post_init__(self) -> None:
        if self.resolution is Resolution.HAPPENED and not self.reference:
            raise Invalid("Give the provider's id for what you found.", field="reference")
        if self.resolution is Resolution.DID_NOT_HAPPEN and self.reference:
            raise Invalid("A provider's id says that it happened. Leave it out, or say `happened`.", field="reference")

    def fingerprint(self, by: Person) -> str:
        return digest(self.item_id, by.id, self.resolution, self.reason, self.reference)[:32]


def effect_to_check(work: Work[Any], word: Word) -> str | None:
    """The effect that its provider must be asked about before this word is taken."""
    item = work.attention
    if item is None or item.id != word.item_id or item.effect is None or word.resolution not in item.resolutions:
        return None
    abandons_a_send = word.resolution is Resolution.ABANDON and work.has(item.effect, Watermark.SENDING)
    return item.effect if word.resolution is Resolution.HAPPENED or abandons_a_send else None


def resolve(work: Work[Any], now: datetime, *, word: Word, caller: Caller, finding: Finding) -> None:
    """`finding` is what the provider has just said about `effect_to_check`."""
    caller.require_person(work.scenario, Verb.OPERATE)
    item, fingerprint = work.attention, word.fingerprint(caller.person)
    if any(ruling.fingerprint == fingerprint for ruling in work.rulings):
        return  # a repeat, after a lost reply
    if item is None or item.id != word.item_id:
        raise Conflict("This item has left the attention queue. The work's timeline says how.")
    if word.resolution not in item.resolutions:
        _refuse_what_is_not_on_offer(work, item)
    ruling = Ruling(reason=item.reason, resolution=word.resolution, at=now, fingerprint=fingerprint)
    work.rulings, work.attention = [*work.rulings[1 - RULINGS_KEPT :], ruling], None
    effect = work.effects[item.effect] if item.effect else None
    facts = {"by": caller.person, "note": word.reason, "reference": word.reference, "key": effect and effect.key}
    work.note("resolved", now, decision=word.resolution, reason=item.reason, **facts)
    match word.resolution:
        case Resolution.HAPPENED if effect:
            effect.receipt = _checked_receipt(effect, word.reference or "", finding)
            effect.watermark, effect.unanswered = Watermark.SENT, []
        case Resolution.DID_NOT_HAPPEN if effect:
            _overrule(work, now, item, effect)
        case Resolution.RETRY if effect and item.effect:
            effect.not_before = None
            if effect.watermark is Watermark.REFUSED:
                del work.effects[item.effect]  # the provider remembers the refusal under the old key
        case Resolution.ABANDON:
            _abandon(work, now, finding)
        case _:
            pass
    work.run.restarts = work.run.idle_turns = 0
    work.wake(now)


def _refuse_what_is_not_on_offer(work: Work[Any], item: Attention) -> None:
    offer = f"Only these are safe here: {', '.join(item.resolutions)}."
    if item.effect and work.effects[item.effect].overruled:
        raise Conflict(f"Someone has already said that it did not happen. {offer}")
    raise Invalid(offer, field="resolution")


def _checked_receipt(effect: Effect, reference: str, finding: Finding) -> dict[str, Any]:
    match finding:
        case Untraceable():
            return finding.receipt or {"id": reference}
        case Sent(receipt) if not receipt or reference in map(str, receipt.values()):
            return receipt or {"id": reference}
        case Sent(receipt):
            raise Conflict(f"The provider has it as {next(iter(receipt.values()))}, not as {reference}.")
        case Absent() if reference in finding.lookalikes:
            return {"id": reference}
        case Absent():
            raise Conflict(f"The provider doesn't show that {reference} is what {effect.key} asked for, and is done.")
        case NotTaken(cause) | Unknown(cause):
            raise Unavailable(f"This must be checked with the provider, which can't be asked now: {cause}")


def _overrule(work: Work[Any], now: datetime, item: Attention, effect: Effect) -> None:
    effect.dismissed, effect.lookalikes = [*effect.dismissed, *effect.lookalikes], []
    if effect.watermark is not Watermark.SENDING:
        return
    effect.overruled = True
    if effect.lands_by and now < effect.lands_by:
        # The item stays in the queue, so that the word can be taken back if the request turns up meanwhile.
        item.resolutions, work.attention = [Resolution.HAPPENED, Resolution.ABANDON], item
        item.known = (
            f"The request may still be on its way, so its repeat is held until {effect.lands_by:%Y-%m-%d %H:%M:%S} UTC."
            " If it turns up before then, say that it happened."
        )
        work.note("repeat_held", now, key=effect.key, note=item.known)


def _abandon(work: Work[Any], now: datetime, finding: Finding) -> None:
    """The person takes over whatever is in doubt, and the journal says so."""
    if isinstance(finding, Sent):
        raise Conflict(f"It has happened: the provider has it as {next(iter(finding.receipt.values()), 'done')}.")
    for effect in work.effects.values():
        if effect.watermark is Watermark.SENDING:
            effect.watermark = Watermark.ABANDONED
            work.note("taken_over", now, key=effect.key)
    if work.finished_at:
        work.loose_drafts = 0
    else:
        work.finish(ABANDONED, now, succeeded=False)
