"""Holds one run to the promise, by the providers' log."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from onceward.domain.records import Watermark
from onceward.local.drill.judge import Tally, inventory
from onceward.runtime.deploys import CHANGED
from onceward.runtime.planner import PARTLY_DONE
from onceward.testing.pretence import REFUSAL
from onceward.testing.simulation.observer import Stop
from onceward.testing.simulation.schedule import HOUR, MAX_FAULTS
from onceward.testing.wire import Channel

if TYPE_CHECKING:
    from onceward.testing.simulation.trial import Trial

_FAULTS_OF_THE_CODE = ("unsafe_step", "no_progress", CHANGED)
_TOLD_WITHIN = 2 * HOUR


def findings(trial: Trial) -> dict[str, list[str]]:
    found = _against_the_ledger(trial) if trial.crowd else _against_the_story(trial)
    found["stuck"] = [*_unfinished(trial), *_untold_outages(trial)]
    needless = (stop.item for stop in trial.observer.stops if not _was_needed(stop, trial))
    found["needlessStops"] = list(dict.fromkeys(f"{item.reason}: {item.known}" for item in needless))
    return {name: what for name, what in found.items() if what}


def _against_the_story(trial: Trial) -> dict[str, list[str]]:
    story, actor, stack = trial.story, trial.actor, trial.stack
    found = Tally(story, actor, trial.truth.entries).findings(also_allowed=story.undoing if actor.is_cut_short else ())
    if actor.is_cut_short or trial.never_settled:
        found["lost"] = []
    if not (trial.never_settled or trial.operator.gave_up or actor.is_repeating):
        found["lost"] += story.leftovers(actor, inventory(stack.kits, stack.sandbox))
    return found


def _against_the_ledger(trial: Trial) -> dict[str, list[str]]:
    assert trial.crowd
    entries, observer = [entry for entry in trial.stack.world.log if "purpose" in entry], trial.observer
    happened = Counter(entry["purpose"] for entry in entries)
    is_whole = not (trial.never_settled or trial.actor.is_repeating)
    unknown = happened.keys() - observer.sent - observer.taken_over if is_whole else ()
    return {
        "duplicates": [purpose for purpose, times in happened.items() if times > 1],
        "lost": [f"{purpose} is on record, and never happened" for purpose in sorted(observer.sent - happened.keys())],
        "unauthorised": [
            *(breach for entry in entries for breach in trial.crowd.unapproved(entry)),
            *(f"{purpose} happened, and the work went on as if it hadn't" for purpose in sorted(unknown)),
        ],
    }


def _unfinished(trial: Trial) -> Iterator[str]:
    if trial.refusal:
        yield f"the story was refused: {trial.refusal}"
    for reason in dict.fromkeys(trial.operator.gave_up):
        if not (trial.crowd or _was_cancelled_in_ignorance(trial)):  # a made-up provider may refuse every retry
            yield f"only abandoning led out of {reason}"
    if trial.never_settled:
        still_open = [work for work in trial.observer.works.values() if not work.over]
        for work in still_open:
            yield f"{work.kind} never leaves {work.phase}" + (f", or {work.attention.reason}" if work.attention else "")
        if not still_open:
            yield "the story never came to its end"


def _untold_outages(trial: Trial) -> Iterator[str]:
    for outage in trial.wire.outages:
        began = outage.strikes[0]
        late_tries = [at for at in outage.strikes if at > began + _TOLD_WITHIN]
        was_told = any(stop.at < outage.until for stop in trial.observer.stops)
        is_needed = outage.channel is Channel.PROVIDER and outage.place != "notifications"
        if is_needed and len(late_tries) > MAX_FAULTS and not was_told:
            yield f"{outage.place} answered {outage.answer.status} for hours, and nobody was told"


def _was_needed(stop: Stop, trial: Trial) -> bool:
    item, work = stop.item, stop.work
    if item.reason in _FAULTS_OF_THE_CODE:
        return False
    if item.reason == PARTLY_DONE or _was_cancelled_in_ignorance(trial):
        return True
    if item.reason == "provider_refused":
        return bool(trial.crowd and item.effect and work.has(item.effect, Watermark.REFUSED))
    if item.reason == "outcome_unknown" and item.effect:
        return (stop.has_been_hard and stop.provider_was_failing) or _was_unknowable(stop, item.effect, trial)
    return stop.has_been_hard


def _was_cancelled_in_ignorance(trial: Trial) -> bool:
    """An older ledger may end work whose effect it has forgotten, and a person is right to be told of that."""
    return trial.actor.is_repeating and trial.actor.is_cut_short


def _was_unknowable(stop: Stop, name: str, trial: Trial) -> bool:
    truth, effect = trial.truth, stop.work.effects[name]
    entry = truth.landed(stop.work, name)
    showed = truth.can_be_asked(stop.work, name) and entry is not None and truth.when(entry) < stop.last_answer
    if not (step := truth.declared(stop.work, name)):
        return trial.story.may_stop or (trial.story.lookup_only and not showed)
    contract = step.contract()
    if effect.last_answer == REFUSAL and contract.conclusive_after is None:
        return True
    key_life = contract.key_window - contract.request_life - 2 * contract.timeout
    key_holds = effect.first_sent_at is not None and stop.item.since < effect.first_sent_at + key_life
    return not (
        contract.fenced or contract.conclusive_after is not None or key_holds or (showed and not stop.has_been_hard)
    )
