"""A subscription's transitions."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onceward.lowlevel import Conflict, Effect, Interruption, Watermark
from scenarios.subscriptions import cycles, payments
from scenarios.subscriptions.subscription import Intent, Payment, Plan
from tests.support import T0, request

DAY = timedelta(days=1)
GRACE, RETRY_AFTER, LEAST = 7 * DAY, 2 * DAY, timedelta(seconds=5)
PAID = Intent(id="pi_1", state=Payment.PAID, received=1999, currency="EUR", charge="ch_1")
DECLINED = Intent(id="pi_1", state=Payment.DECLINED, cause="card_declined")
VOIDED = Intent(id="pi_1", state=Payment.NOT_CHARGED, closed=True)


def subscription(**changes):
    plan = {"customer": "cus_1", "paymentMethod": "pm_old", "amount": "19.99", "currency": "EUR", "interval": "month"}
    return cycles.admit(Plan.model_validate(plan | {"anchor": T0.date()} | changes), request())


def collecting(**changes):
    cycles.open_cycle(work := subscription(**changes), T0, grace=GRACE)
    work.data.cycle.attempt.intent = "pi_1"
    return work


def journal(work, name, watermark, intent=None):
    receipt = intent and intent.as_json()
    work.effects[name] = Effect(
        key=name, request={}, fingerprint="", created_at=T0, watermark=watermark, receipt=receipt
    )


def observe(work, intent, at=T0):
    payments.observe(work, at, intent=intent, least=LEAST)
    return work


def move(work, at):
    payments.move_or_wait(work, at, retry_after=RETRY_AFTER, grace=GRACE, least=LEAST)
    return work.phase, work.run.expected


def cancel(work):
    cycles.cancel(work, T0, Interruption(code="cancelled"))
    return work


def replace_the_card(work):
    cycles.change_method(work, T0, method="pm_new", by=work.requester)
    return work


def notices(work):
    return [notice.type for notice in work.outbox]


def test_a_cycle_opens_no_sooner_than_it_is_due():
    work = subscription(anchor=(T0 + 3 * DAY).date())
    cycles.open_cycle(work, T0, grace=GRACE)
    assert (work.phase, work.run.expected, work.data.cycle.attempts) == ("scheduled", work.data.cycle.due, [])


@pytest.mark.parametrize(
    ("work", "phase"),
    [
        (collecting, "scheduled"),
        (lambda: collecting(cycles=1), "completed"),
        (lambda: cancel(collecting()), "cancelled"),
    ],
)
def test_a_payment_is_credited_and_only_then_is_another_cycle_due(work, phase):
    work = observe(work(), PAID)
    assert (work.phase, work.data.paid, work.data.cycle.number) == (phase, 1, int(phase == "scheduled"))


@pytest.mark.parametrize("wrong", [{"received": 1998}, {"currency": "USD"}])
def test_another_amount_is_for_a_person(wrong):
    work = observe(collecting(), PAID.model_copy(update=wrong))
    assert (work.attention.reason, work.data.paid, work.run.expected) == ("receipt_mismatch", 0, None)


def test_a_decline_reminds_once_and_a_late_payment_takes_the_reminder_back():
    work = observe(observe(collecting(), DECLINED), DECLINED)
    assert (work.phase, notices(work)) == ("retrying", ["payment.declined"])
    assert (observe(work, PAID).data.paid, notices(work)) == (1, ["payment.succeeded"])


def test_a_new_attempt_waits_for_its_time_and_for_the_last_intent_to_be_cancelled():
    work = observe(collecting(), DECLINED)
    assert move(work, T0 + DAY) == ("retrying", T0 + RETRY_AFTER)
    assert move(work, T0 + RETRY_AFTER) == ("retrying", T0 + RETRY_AFTER)
    assert move(observe(work, VOIDED), T0 + RETRY_AFTER)[0] == "collecting"
    assert [attempt.closed for attempt in work.data.cycle.attempts] == [True, False]


def test_a_decline_too_late_for_a_retry_is_past_due_until_a_new_card_comes():
    work = observe(collecting(), DECLINED, T0 + 6 * DAY)
    assert move(work, T0 + 6 * DAY) == ("retrying", T0 + GRACE)
    assert (move(work, T0 + GRACE)[0], notices(work)[-1]) == ("past_due", "subscription.past_due")
    assert move(observe(replace_the_card(work), VOIDED), T0 + 30 * DAY)[0] == "collecting"
    assert (work.data.cycle.attempt.payment_method, work.data.cycle.grace_until) == ("pm_new", T0 + 37 * DAY)


@pytest.mark.parametrize("change", [cancel, replace_the_card])
def test_a_change_before_the_watermark_stops_the_charge_and_one_after_its_receipt_does_not(change):
    work = change(collecting())
    assert (payments.authorise(work, T0), payments.must_void(work)) == (False, True)
    journal(work, payments.CHARGE, Watermark.SENT, PAID)
    assert not payments.must_void(work)


@pytest.mark.parametrize(("intent", "watermark", "paid"), [(VOIDED, "not_sent", 0), (PAID, "sent", 1)])
def test_cancelling_the_intent_settles_a_charge_in_doubt(intent, watermark, paid):
    work = cancel(collecting())
    journal(work, payments.CHARGE, Watermark.SENDING)
    journal(work, payments.VOID, Watermark.SENT, intent)
    payments.follow_void(work, T0, least=LEAST)
    assert (work.phase, work.effects[payments.CHARGE].watermark, work.data.paid) == ("cancelled", watermark, paid)


@pytest.mark.parametrize(("days", "reason"), [(6, None), (7, "payment_unsettled")])
def test_a_payment_that_stays_pending_is_reported_when_grace_ends(days, reason):
    work = observe(collecting(), Intent(id="pi_1", state=Payment.PENDING))
    journal(work, payments.CHARGE, Watermark.SENT)
    payments.keep_to_grace(work, T0 + days * DAY, grace=GRACE)
    assert (work.attention and work.attention.reason) == reason


def test_an_ended_subscription_takes_no_new_card():
    with pytest.raises(Conflict):
        replace_the_card(cancel(subscription()))


@given(st.lists(st.sampled_from([PAID, DECLINED, VOIDED, "wait", "card"]), max_size=12))
def test_one_attempt_is_open_at_a_time_and_each_payment_is_one_cycle(happenings):
    work, now, credited = collecting(), T0, 0
    for happening in happenings:
        if work.phase == "scheduled":
            cycles.open_cycle(work, now := work.data.cycle.due, grace=GRACE)
        if happening == "card":
            replace_the_card(work)
        elif happening != "wait":
            credited += observe(work, happening, now).phase == "scheduled"
        elif work.phase != "collecting":
            move(work, now := now + RETRY_AFTER)
        assert all(attempt.closed for attempt in work.data.cycle.attempts[:-1])
    assert work.data.paid == credited == happenings.count(PAID)
