"""Billing, judged on the provider's charges."""

import json
import random
from functools import partial

import pytest

from onceward.local.waiting import until
from scenarios.subscriptions.local.stripe import signature
from tests.e2e.subscription import DECLINED
from tests.support import at_once, history, refused, unique


def deliver(client, body, header=None):
    headers = {"Stripe-Signature": signature(body) if header is None else header, "Authorization": ""}
    return client.http.post("webhooks/stripe", content=body, headers=headers).status_code


def test_a_cached_500_whose_charge_completes_later_is_paid_once(sandbox, subscribe):
    repeated = sandbox.fault("hold", path="/confirm", skip=1)
    subscription = subscribe("pm_error500")
    repeated.wait()
    repeated.release()
    assert subscription.payments() == [["Unknown"]]
    subscription.settle("succeed")
    subscription.wait_for(["Paid"], [])
    assert len(subscription.log("stripe.confirm")) == len(subscription.log("stripe.charge")) == 1


@pytest.mark.parametrize("webhooks", ["first", "never"])
def test_it_is_paid_whether_the_webhook_comes_first_or_never(sandbox, subscribe, webhooks):
    sandbox.turn(stripe_webhooks=webhooks)
    instant, slow = subscribe(), subscribe("pm_processing")
    slow.wait_for(["Pending"])
    slow.settle("succeed")
    for subscription in (instant, slow):
        subscription.wait_for(["Paid"], [])
        assert len(subscription.log("stripe.charge")) == 1
        assert not subscription.reminders()
    assert len(instant.log("stripe.webhook")) == (webhooks == "first")


def test_a_late_copy_of_the_first_failure_changes_nothing(clerk, subscribe):
    subscription = subscribe(DECLINED)
    until(subscription.reminders, "the reminder")
    failure = until(lambda: subscription.log("stripe.webhook"), "the failure's webhook")[0]["body"]
    subscription.use("pm_card_visa")
    subscription.wait_for(["Declined", "Paid"], [])
    renamed = json.dumps(json.loads(failure) | {"id": unique("evt_")})
    assert [deliver(clerk, body) for body in (failure, failure, renamed)] == [204] * 3
    assert subscription.payments() == [["Declined", "Paid"], []]
    assert len(subscription.reminders()) == 1
    steps = [entry["event"] for entry in subscription.log("stripe.c")]
    assert steps == ["stripe.confirm", "stripe.cancel", "stripe.confirm", "stripe.charge"]
    assert len({entry["key"] for entry in subscription.log("stripe.confirm")}) == 2


@pytest.mark.parametrize(
    ("call", "when", "charges"),
    [("payment_intents$", "after", 0), ("/confirm", "before", 1), ("/confirm", "after", 1)],
)
def test_a_cancel_in_the_middle_of_a_call_never_hides_a_charge(sandbox, subscribe, call, when, charges):
    held = sandbox.fault("hold", path=call, when=when)
    subscription = subscribe()
    held.wait()
    subscription.cancel()
    held.release()
    details = subscription.client.wait(subscription.id, "cancelled")["details"]
    assert details["paid"] == len(subscription.log("stripe.charge")) == charges


def test_a_charge_that_arrives_after_the_cancel_has_finished_takes_nothing(stack, sandbox, subscribe):
    held = sandbox.fault("hold", path="/confirm", when="before")
    subscription = subscribe()
    held.wait()
    subscription.cancel()
    stack.kill_worker()
    subscription.client.wait(subscription.id, "cancelled")
    held.release()
    until(lambda: subscription.log("stripe.confirm"), "the late request")
    assert subscription.payments() == [["NotCharged"]]
    assert not subscription.log("stripe.charge")


def test_cancels_racing_charges_agree_with_the_provider(subscribe):
    def race(method):
        subscription = subscribe(method)
        subscription.cancel()
        return subscription, subscription.client.wait(subscription.id, "cancelled")["details"]["paid"]

    for subscription, paid in at_once(*[partial(race, "pm_card_visa")] * 8):
        assert len(subscription.log("stripe.charge")) == paid


def test_a_decline_after_a_cancel_sends_no_reminder(subscribe):
    subscription = subscribe("pm_processing")
    subscription.wait_for(["Pending"])
    subscription.cancel()
    subscription.settle("fail")
    subscription.client.wait(subscription.id, "cancelled")
    assert subscription.log("stripe.cancel")
    assert not subscription.reminders()


def test_a_change_of_card_can_be_repeated_after_it_has_paid_the_last_cycle(subscribe):
    subscription = subscribe(DECLINED, cycles=1)
    subscription.client.wait(subscription.id, "retrying")
    subscription.use("pm_card_visa")
    subscription.client.wait(subscription.id, "completed")
    subscription.use("pm_card_visa")
    assert refused(subscription.use, DECLINED).status == 409
    assert len(subscription.log("stripe.charge")) == 1


def test_amounts_reach_stripe_in_its_own_units(subscribe):
    amounts = [("80", "JPY", 80), (5000, "UGX", 500_000), (19.99, "EUR", 1999), (1_000_000, "IDR", 10**8)]
    for amount, currency, units in amounts:
        subscription = subscribe(amount=amount, currency=currency)
        subscription.wait_for(["Paid"], [])
        assert [(c["amount"], c["currency"]) for c in subscription.log("stripe.charge")] == [(units, currency.lower())]
    assert "decimals" in refused(subscribe, amount="19.999").problem["detail"]


def test_an_amount_under_stripes_least_goes_to_a_person(subscribe):
    subscription = subscribe(amount="0.10")
    assert "amount_too_small" in subscription.client.wait(subscription.id, "attention")["attention"]["known"]


def test_a_receipt_for_another_amount_opens_no_cycle(subscribe):
    subscription = subscribe("pm_processing")
    subscription.wait_for(["Pending"])
    subscription.settle("underpay")
    assert subscription.client.wait(subscription.id, "attention")["attention"]["reason"] == "receipt_mismatch"
    assert len(subscription.cycles()) == 1


def test_a_request_that_stripe_refuses_is_no_decline(subscribe):
    subscription = subscribe("pm_missing")
    assert subscription.client.wait(subscription.id, "attention")["attention"]["reason"] == "provider_refused"
    subscription.use("pm_card_visa")
    subscription.wait_for(["NotCharged", "Paid"], [])
    assert not subscription.reminders()


def test_a_webhook_proves_nothing(clerk, subscribe):
    subscription = subscribe("pm_processing")
    subscription.wait_for(["Pending"])

    def event(work_id):
        intent = {"id": "pi_1", "status": "succeeded", "metadata": {"onceward_work": work_id}}
        return json.dumps({"id": unique("evt_"), "type": "payment_intent.succeeded", "data": {"object": intent}})

    body = event(subscription.id)
    assert [deliver(clerk, body, bad) for bad in ("", signature("other"), signature(body, 1e9))] == [401] * 3
    assert [deliver(clerk, event(other)) for other in (None, "subscription-" + "0" * 32, "../x")] == [204] * 3
    assert deliver(clerk, body) == 204
    assert subscription.payments() == [["Pending"]]


@pytest.mark.long
def test_36_cycles_with_random_kills_make_36_charges_and_no_growing_history(stack, subscribe):
    subscription, sizes = subscribe(interval="PT1S", cycles=36), []
    for count in sorted(random.Random(7).sample(range(1, 34), 5)):
        until(lambda count=count: len(subscription.log("stripe.charge")) >= count, f"charge {count}")
        stack.kill_worker()
        sizes.append(len(history(stack, subscription.id)))
    subscription.client.wait(subscription.id, "completed", seconds=120)
    charges = subscription.log("stripe.charge")
    assert len(charges) == len({charge["cycle"] for charge in charges}) == 36
    assert {cycle["receipt"]["charge"] for cycle in subscription.cycles()} == {charge["id"] for charge in charges}
    assert 0 < max(*sizes, len(history(stack, subscription.id))) < 60
