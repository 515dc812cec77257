"""The journal's rules against a model of a provider, with senders that overlap, die and lose replies."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onceward.domain.effects import (
    DRAFT,
    NOT_AFTER,
    TOO_SLOW,
    Absent,
    Contract,
    NotTaken,
    Refused,
    Sent,
    Unknown,
    Untraceable,
)
from onceward.domain.journal import Journal
from onceward.domain.problems import Invalid
from onceward.domain.records import Doubt, Resolution, Watermark
from onceward.domain.resolutions import Word, resolve
from tests.support import T0, caller, plain_work

SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)
CONTRACTS = {
    "key": Contract(10 * SECOND, "", key_window=90 * SECOND, request_life=30 * SECOND),
    "conclusive lookup": Contract(10 * SECOND, "", conclusive_after=5 * SECOND),
    "nothing": Contract(10 * SECOND, ""),
}


class Scene:
    def __init__(self, contract, two_steps=False):
        self.contract, self.now, self.work = contract, T0, plain_work()
        self.journal = Journal("x", contract, SECOND, two_steps)
        self.journal.open(self.work, T0, {})
        self.effects, self.in_flight, self.senders = [], [], 0

    @property
    def effect(self):
        return self.work.effects["x"]

    def start(self, lookup_lags=False, finding=None):
        if finding is None and self.journal.must_look(self.effect):
            hidden = lookup_lags and self.contract.conclusive_after is None
            finding = Sent({"id": "1"}) if self.effects and not hidden else Absent()
        if not self.journal.is_clear(self.work, self.now, finding):
            return False
        self.senders += 1
        self.journal.begin(self.work, self.now, str(self.senders), "a rule")
        # A key's contract says how late a request may be. The others rely on its coming within the lease.
        lateness = self.contract.request_life if self.contract.key_window else timedelta(0)
        self.in_flight.append((str(self.senders), self.effect.lease + lateness))
        return True

    def land(self, fate):
        if not self.in_flight:
            return
        sender, last_moment = self.in_flight.pop(0)
        arrives = fate in ("answered", "reply lost", "dies after") and self.now <= last_moment
        if arrives and not (self.effects and self.now < self.effects[-1] + self.contract.key_window):
            self.effects.append(self.now)
        if fate == "429":
            self.journal.end(self.work, self.now, sender, NotTaken("429"))
        elif not fate.startswith("dies"):
            answered = arrives and fate == "answered"
            self.journal.end(self.work, self.now, sender, Sent({"id": "1"}) if answered else Unknown(""))

    def rule(self, resolution):
        word = Word(self.work.attention.id, resolution, "I looked.")
        resolve(self.work, self.now, word=word, caller=caller("operator", "things.operate"), finding=Untraceable())


def in_doubt():
    scene = Scene(CONTRACTS["nothing"])
    scene.start()
    scene.now += 11 * SECOND
    scene.start()
    return scene


FATES = ["answered", "reply lost", "request lost", "dies before", "dies after", "429"]
MOVES = st.lists(st.one_of(st.booleans(), st.sampled_from(FATES), st.sampled_from([1, 9, 30, 55])), max_size=30)


@pytest.mark.parametrize("offer", CONTRACTS)
@settings(max_examples=400)
@given(MOVES)
def test_no_history_gives_two_effects_and_each_ends_sent_or_in_doubt(offer, moves):
    scene = Scene(CONTRACTS[offer])
    for move in [*moves, *["dies before"] * 30, 100, False, "answered", 100, False]:
        match move:
            case bool():
                scene.start(lookup_lags=move)
            case str():
                scene.land(move)
            case int():
                scene.now += move * SECOND
        assert len(scene.effects) <= 1
    if scene.effect.watermark is Watermark.SENT:
        assert len(scene.effects) == 1
        assert scene.work.attention is None
    else:
        assert offer != "conclusive lookup"
        assert scene.work.attention.kind is Doubt.RECONCILIATION


@settings(max_examples=400)
@given(st.lists(st.one_of(st.sampled_from(["send", "withdraw", "deliver"]), st.integers(1, 15)), max_size=30))
def test_an_expiring_request_can_be_held_for_any_time_and_never_lands_twice_or_after_its_withdrawal(moves):
    scene, held = Scene(Contract(10 * SECOND, "", conclusive_after=5 * SECOND, expiring=True)), []
    for move in moves:
        if move == "send":
            scene.start()
            held += [scene.journal.outgoing(scene.effect, scene.now) for _ in scene.in_flight]
            scene.in_flight.clear()
        elif move == "withdraw":
            scene.journal.withdraw(scene.work, scene.now, Sent({}) if scene.effects else Absent())
        elif move == "deliver":
            scene.effects += [request for request in held if scene.now.timestamp() <= request[NOT_AFTER]]
            held.clear()
        else:
            scene.now += move * SECOND
        assert len(scene.effects) <= (scene.effect.watermark is not Watermark.NOT_SENT)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.sampled_from(["step", "answer", "lose"]), st.integers(0, 9)), max_size=30))
def test_of_any_drafts_only_one_is_ever_sent_and_every_other_is_watched_for(moves):
    scene = Scene(Contract(10 * SECOND, "", fenced=True, looks_first=True), two_steps=True)
    journal, work, calls, drafts, booked = scene.journal, scene.work, [], set(), set()
    for number, (move, which) in enumerate(moves):
        if move == "step" and journal.is_clear(work, T0, Absent()):
            if journal.needs_draft(scene.effect):
                journal.begin_draft(work, T0)
                drafts.add(str(number))
            else:
                journal.begin(work, T0, str(number), "a rule")
                booked.add(journal.outgoing(scene.effect, T0)[DRAFT])
            calls.append(str(number))
        elif move != "step" and calls:
            call = calls.pop(which % len(calls))
            answer = Unknown("") if move == "lose" else Sent({"id": call if call in drafts else min(booked)})
            journal.end_draft(work, T0, answer) if call in drafts else journal.end(work, T0, call, answer)
        assert len(booked) <= 1
        assert work.loose_drafts == len(drafts) - (scene.effect.watermark is Watermark.SENT)


def test_a_fenced_send_that_cannot_be_withdrawn_goes_to_a_person():
    scene = Scene(Contract(10 * SECOND, "", fenced=True))
    scene.start()
    scene.journal.withdraw(scene.work, T0 + 11 * SECOND, Absent())
    assert scene.work.attention.reason == "outcome_unknown"


def test_a_429_says_nothing_of_an_earlier_send():
    scene = Scene(CONTRACTS["key"])
    scene.start()
    scene.land("dies before")
    scene.start()
    scene.land("429")
    assert scene.effect.watermark is Watermark.SENDING


def test_the_providers_clock_can_end_the_window():
    scene = Scene(CONTRACTS["key"])
    scene.start()
    assert not scene.start(finding=Absent(as_of=T0 + 55 * SECOND))
    assert scene.start(finding=Absent(as_of=T0))


def test_a_key_that_lives_for_minutes_allows_no_repeat():
    scene = Scene(Contract(10 * SECOND, "", key_window=timedelta(minutes=6)))
    scene.start()
    assert not scene.start()


def test_a_long_back_off_never_skips_the_chance_to_repeat():
    scene = Scene(CONTRACTS["key"])
    scene.now += timedelta(minutes=12)
    scene.start()
    scene.land("request lost")
    scene.now = scene.work.run.expected
    assert scene.start()


def test_a_receipt_outranks_a_refusal():
    scene = Scene(CONTRACTS["key"])
    scene.start()
    scene.journal.end(scene.work, T0, "1", Refused("No."))
    scene.journal.end(scene.work, T0, "0", Sent({"id": "1"}))
    assert scene.effect.watermark is Watermark.SENT


@pytest.mark.parametrize(("settle", "reason"), [(None, "outcome_unknown"), (HOUR, None)])
def test_a_refused_repeat_leaves_the_first_send_in_doubt(settle, reason):
    scene = Scene(Contract(10 * SECOND, "", fenced=True, conclusive_after=settle))
    assert [scene.start(), scene.start()] == [True, True]
    scene.journal.end(scene.work, T0, "2", Refused("It exists.", covers_earlier=False))
    assert (scene.effect.in_doubt, scene.work.attention and scene.work.attention.reason) == (True, reason)
    assert scene.work.run.expected >= scene.effect.lease + (settle or timedelta(0))


def test_an_empty_receipt_is_still_a_receipt():
    scene = Scene(CONTRACTS["nothing"])
    scene.start()
    scene.journal.end(scene.work, T0, "1", Sent({}))
    assert scene.effect.receipt == {"id": scene.effect.key}


@pytest.mark.parametrize(
    ("age", "retry_after", "told", "wait"),
    [
        (2 * HOUR, None, True, HOUR),
        (2 * HOUR, 5 * SECOND, True, 600 * SECOND),
        (100 * SECOND, 5 * SECOND, False, 10 * SECOND),
        (0 * HOUR, 5 * SECOND, False, 5 * SECOND),
        (0 * HOUR, 9 * HOUR, True, 9 * HOUR),
        (0 * HOUR, 99_999 * HOUR, False, SECOND),
    ],
)
def test_a_provider_that_will_not_take_a_request_within_an_hour_is_reported(age, retry_after, told, wait):
    scene = Scene(CONTRACTS["key"])
    scene.now += age
    scene.start()
    scene.journal.end(scene.work, scene.now, "1", NotTaken("429", retry_after))
    assert (scene.work.attention and scene.work.attention.reason) == ("provider_unreachable" if told else None)
    assert scene.work.run.expected == scene.now + wait


def test_one_failed_lookup_calls_no_person():
    scene = Scene(CONTRACTS["nothing"])
    scene.start()
    scene.now += 11 * SECOND
    scene.start(finding=Unknown("503"))
    assert scene.work.attention is None


def test_a_persons_word_repeats_nothing_until_the_request_has_had_time_to_land():
    scene = in_doubt()
    scene.rule(Resolution.DID_NOT_HAPPEN)
    assert "held until 2027-01-04 09:01:50 UTC" in scene.work.attention.known
    scene.now = T0 + 109 * SECOND
    assert not scene.start()
    scene.now = scene.work.run.expected
    assert (scene.start(), scene.now, scene.work.attention) == (True, T0 + 110 * SECOND, None)


@pytest.mark.parametrize("failure", [NotTaken("429", 30 * SECOND), Unknown("503")])
def test_the_last_lookup_after_a_persons_word_is_never_skipped(failure):
    scene = in_doubt()
    scene.now += 200 * SECOND
    scene.rule(Resolution.DID_NOT_HAPPEN)
    assert not scene.start(finding=failure)
    scene.now = scene.work.run.expected
    assert not scene.start(finding=Sent({"id": "late"}))
    assert scene.effect.receipt == {"id": "late"}


def test_a_word_that_contradicts_itself_is_refused():
    with pytest.raises(Invalid, match="says that it happened"):
        Word("item", Resolution.DID_NOT_HAPPEN, "Not there.", reference="BILL-1")


def test_a_paused_worker_is_not_reported_as_a_failing_provider_unless_it_is_always_too_slow():
    scene, reported = Scene(CONTRACTS["key"]), []
    for _ in range(6):
        assert scene.start()
        scene.now += 2 * HOUR
        scene.journal.end(scene.work, scene.now, str(scene.senders), NotTaken(TOO_SLOW))
        reported.append((scene.work.attention is not None, scene.work.run.expected - scene.now))
    assert reported == [(False, SECOND)] * 4 + [(True, HOUR)] * 2
