import time
from datetime import UTC, datetime
from functools import partial
from math import inf
from typing import Any

from onceward.kit import Actor, Json, Scene, Story

_NEW_CARD = "pm_card_mastercard"


def _subscribe(method: str, actor: Actor) -> None:
    plan = {"amount": "5", "currency": "EUR", "interval": "year", "anchor": str(datetime.now(UTC).date()), "cycles": 1}
    plan["runningPeriod"] = "charge"  # the request may not get through today
    work_id = actor.start("subscriptions", plan | {"customer": f"cus_{actor.tag}", "paymentMethod": method})
    if method != "pm_card_visa":
        actor.until(lambda: actor.sandbox.log("notification", customer=f"cus_{actor.tag}"))
        _change_card(actor, work_id, "pm_card_visa")
        actor.wait(work_id)
    elif actor.wait(work_id, "retrying")["phase"] == "retrying":  # which a good card never is
        actor.until(lambda: actor.sandbox.log("notification", customer=f"cus_{actor.tag}"))


def _change_card(actor: Actor, work_id: str, method: str) -> None:
    change = {"paymentMethod": method}
    actor.until(lambda: actor.requester.call("PUT", f"subscriptions/{work_id}/payment-method", json=change))


def _replace_a_good_card(actor: Actor) -> None:
    found = actor.until(lambda: actor.requester.call("GET", "work", params={"key": f"cus_{actor.tag}"}))
    for work in found["items"]:
        _change_card(actor, work["workId"], _NEW_CARD)
        actor.corrected_at = time.time()


def _old_card(actor: Actor, entry: Json) -> str | None:
    """A charge that was prepared before the change may have been authorised before it too."""
    is_old = entry["event"] == "stripe.charge" and entry["method"] != _NEW_CARD
    return (
        "a charge of the card that was replaced" if is_old and entry["prepared"] > (actor.corrected_at or inf) else None
    )


def _payment(entry: Json) -> str | None:
    if entry["event"] == "notification" and entry["type"] == "payment.declined":
        return "reminder"
    return f"charge of {entry['amount']}" if entry["event"] == "stripe.charge" else None


def _story(name: str, method: str, *expected: str, **more: Any) -> Story:
    play = partial(_subscribe, method)
    knobs = {"stripe_calls_per_second": 0}
    return Story(name, "subscriptions", play, lambda _: expected, _payment, key_prefix="cus_", knobs=knobs, **more)


_LOST = Scene(
    "Stripe charges a card, and its reply is lost. No reminder is sent, and no second charge.",
    "reply lost",
    "POST stripe",
    earlier=1,
)

STORIES = [
    _story("paid", "pm_card_visa", "charge of 500", scene=_LOST, correct=_replace_a_good_card, forbidden=_old_card),
    _story("declined", "pm_card_chargeDeclined", "reminder", "charge of 500"),
]
