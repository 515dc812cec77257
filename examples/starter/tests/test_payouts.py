"""`harness` runs this app in virtual time, against the stand-in in local.py."""

from local import KIT
from onceward.testing import check_contracts, simulate
from payouts import pay, payouts

SMALL = {"reference": "P-1", "amount": "40.00"}


def test_a_large_payout_takes_two_people(harness):
    work = harness.start(payouts, SMALL | {"amount": "5000.00"})
    work.approve(by="first")
    assert harness.events == []
    work.approve(by="second")
    assert (work.phase, harness.events) == ("paid", ["payment"])


def test_a_payout_that_nobody_approves_expires(harness):
    work = harness.start(payouts, SMALL)
    harness.wait(days=30)
    assert (work.phase, harness.events) == ("expired", [])


def test_a_lost_reply_pays_nobody_twice(harness):
    harness.lose_reply(pay)
    work = harness.start(payouts, SMALL)
    work.approve()
    assert work.effects == {"pay": "sending"}
    harness.wait(minutes=1)
    assert (work.phase, harness.events) == ("paid", ["payment"])


def test_a_crash_after_the_payment_pays_nobody_twice(harness):
    harness.crash(after=pay)
    work = harness.start(payouts, SMALL)
    work.approve()
    harness.wait(minutes=1)
    assert (work.phase, harness.events) == ("paid", ["payment"])


def test_a_refusal_stops_for_a_person(harness):
    work = harness.start(payouts, SMALL | {"reference": "blocked-1"})
    work.approve()
    assert (work.attention, harness.events) == ("provider_refused", [])


def test_the_bank_keeps_what_the_effect_declares():
    check_contracts(payouts, SMALL, kits=[KIT])


def test_the_promise_holds_under_many_faults():
    simulate(payouts, SMALL, schedules=50)
