"""A first period that is already running, and payments that are taken back."""

import json

import pytest

from scenarios.subscriptions.local.stripe import signature
from tests.support import DAY, HOUR, MINUTE, refused

YESTERDAY = {"interval": "year", "anchor": "2027-01-04"}


@pytest.fixture
def _just_after_midnight_in_utc(stack):
    stack.pass_time(16 * HOUR)


@pytest.mark.usefixtures("_just_after_midnight_in_utc")
@pytest.mark.parametrize(
    ("choice", "charges", "next_due"),
    [
        ({"timeZone": "America/Denver"}, 1, "2028-01-04T07:00"),
        ({"runningPeriod": "charge"}, 1, "2028-01-04T00:00"),
        ({"runningPeriod": "skip"}, 0, "2028-01-04T00:00"),
    ],
)
def test_a_running_period_is_charged_or_skipped_as_the_request_says(stack, subscribe, choice, charges, next_due):
    subscription = subscribe(**YESTERDAY, **choice)
    stack.pass_time(MINUTE)
    assert len(subscription.log("stripe.charge")) == charges
    assert subscription.cycles()[0]["due"].startswith(next_due)


def test_without_a_choice_it_is_refused_unless_it_is_a_repeat(stack, clerk):
    plan = YESTERDAY | {"customer": "cus_a", "paymentMethod": "pm_card_visa", "amount": "99", "currency": "EUR"}
    first = clerk.start("subscriptions", plan, "first")
    stack.pass_time(DAY)
    assert clerk.start("subscriptions", plan, "first")["workId"] == first["workId"]
    refusal = refused(clerk.start, "subscriptions", plan, "second")
    assert (refusal.status, "2027-01-04 to 2028-01-04" in str(refusal)) == (422, True)
    assert clerk.start("subscriptions", plan | {"runningPeriod": "skip"}, "second")["workId"] != first["workId"]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc/passwd", "", "America", 5])
def test_a_zone_that_does_not_exist_is_refused(subscribe, zone):
    assert refused(subscribe, timeZone=zone).status == 422


@pytest.mark.parametrize("cycles", [1, 12])
def test_a_dispute_is_put_on_its_cycle_and_told_of(stack, sandbox, clerk, subscribe, cycles):
    def send(status, created, intent):
        dispute = {"id": "dp_1", "object": "dispute", "payment_intent": intent, "status": status, "metadata": {}}
        event = {
            "id": f"evt_{created}",
            "type": "charge.dispute.updated",
            "created": created,
            "data": {"object": dispute},
        }
        headers = {"Stripe-Signature": signature(body := json.dumps(event))}
        return clerk.http.post("webhooks/stripe", content=body, headers=headers).status_code

    subscription = subscribe(cycles=cycles)
    stack.pass_time(DAY)
    intent = subscription.cycles()[-1]["attempts"][0]["intent"]
    sandbox.fault("answer", when="before", path="/stripe/", status=500)
    assert [send("lost", 2, intent), send("lost", 2, intent), send("needs_response", 1, intent)] == [503, 204, 204]
    assert send("won", 3, "pi_of_another_app") == 204
    stack.pass_time(MINUTE)
    assert subscription.cycles()[-1]["dispute"]["status"] == "lost"
    assert [notice["type"] for notice in subscription.log("notification")] == ["payment.succeeded", "payment.disputed"]
    assert "Disputed: lost" in clerk.http.get(f"console/work/{subscription.id}").text
    assert len(subscription.log("stripe.charge")) == 1
