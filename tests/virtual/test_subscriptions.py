"""Billing over days and years, judged on the provider's charges."""

from datetime import datetime

import pytest

from onceward.local.waiting import until
from tests.e2e.subscription import DECLINED
from tests.support import DAY, refused


def test_a_lost_reply_and_a_forgotten_key_make_one_charge(stack, sandbox, subscribe):
    sandbox.turn(stripe_webhooks="never")
    sandbox.fault("drop", path="/confirm")
    blind = sandbox.fault("answer", when="before", method="GET", path="/stripe/", times=10**6)
    subscription = subscribe()
    blind.wait()
    stack.pass_time(8 * DAY)
    assert subscription.client.wait(subscription.id, "attention")["attention"]["kind"] == "NeedsReconciliation"
    assert subscription.payments() == [["Unknown"]]
    blind.release()
    stack.pass_time(DAY)
    subscription.wait_for(["Paid"], [])
    assert len(subscription.log("stripe.confirm")) == len(subscription.log("stripe.charge")) == 1
    assert not subscription.reminders()
    assert subscription.cycles()[1]["receipt"]["charge"] == subscription.log("stripe.charge")[0]["id"]


def test_grace_that_ends_in_declines_is_past_due_until_the_customer_pays(stack, subscribe):
    revived, late = subscribe(DECLINED), subscribe("pm_card_authenticationRequired")
    stack.pass_time(8 * DAY)
    for subscription in (revived, late):
        subscription.client.wait(subscription.id, "past_due")
        assert subscription.payments() == [["Declined"] * 4]
        until(lambda s=subscription: len(s.reminders()) == 4, "a reminder for each decline")
    revived.settle("edit")
    until(lambda: len(revived.log("stripe.webhook")) == 8, "the edit's webhook")
    revived.use("pm_card_visa")
    late.settle("succeed")
    revived.wait_for([*["Declined"] * 4, "Paid"], [])
    late.wait_for([*["Declined"] * 3, "Paid"], [])
    assert [charge["cycle"] for charge in late.log("stripe.charge")] == [late.cycles()[1]["id"]]


def methods_charged(sandbox, subscription):
    intents = [each for each in sandbox.state("stripe_intents").values() if each["customer"] == subscription.customer]
    return [intent["payment_method"] for intent in intents if intent["status"] == "succeeded"]


@pytest.mark.parametrize("status", [401, 503])
@pytest.mark.parametrize("call", ["payment_intents$", "/confirm"])
def test_a_card_that_is_replaced_before_it_was_charged_is_never_charged(sandbox, subscribe, call, status):
    outage = sandbox.fault("answer", when="before", method="POST", path=call, status=status, times=999)
    subscription = subscribe("pm_old_card")
    outage.wait()
    subscription.use("pm_new_card")
    until(lambda: len(subscription.cycles()[0]["attempts"]) == 2, "a new attempt")
    outage.release()
    subscription.wait_for(["NotCharged", "Paid"], [])
    assert methods_charged(sandbox, subscription) == ["pm_new_card"]


@pytest.mark.parametrize("call", ["payment_intents$", "/confirm"])
@pytest.mark.parametrize(("status", "body"), [(200, ""), (200, "<html>"), (200, "{}"), (400, ""), (404, "<html>")])
def test_a_reply_that_is_not_stripes_is_no_refusal(sandbox, subscribe, call, status, body):
    sandbox.fault("answer", method="POST", path=call, status=status, body=body)
    subscription = subscribe()
    subscription.wait_for(["Paid"], [])
    assert len(subscription.log("stripe.charge")) == 1


def test_a_persons_word_that_it_was_paid_is_checked_with_stripe(stack, sandbox, operator, subscribe):
    sandbox.turn(stripe_webhooks="never")
    pending, unknown = subscribe("pm_processing"), subscribe("pm_error500")
    stack.pass_time(8 * DAY)
    for subscription in (pending, unknown):
        item = operator.wait(subscription.id, "attention")["attention"]
        intent = subscription.cycles()[0]["attempts"][0]["intent"]
        for reference in ("n/a", intent):
            assert refused(operator.resolve, item["id"], "happened", "It must be.", reference).status == 409
        assert operator.status(subscription.id)["details"]["paid"] == 0
    outage = sandbox.fault("answer", when="before", method="GET", path=intent, times=999)
    assert refused(operator.resolve, item["id"], "happened", "Stripe is down.", intent).status == 503
    outage.release()
    for subscription in (pending, unknown):
        subscription.settle("succeed")
        stack.pass_time(DAY)
        subscription.wait_for(["Paid"], [])


def test_a_monthly_plan_is_charged_on_its_day_for_a_year(stack, subscribe):
    subscription = subscribe(anchor="2027-01-31", cycles=12)
    stack.pass_time(400 * DAY)
    days = [datetime.fromisoformat(cycle["receipt"]["at"]).day for cycle in reversed(subscription.cycles())]
    assert days == [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    assert len(subscription.log("stripe.charge")) == 12
