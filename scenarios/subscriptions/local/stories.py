from datetime import UTC, datetime
from functools import partial

from onceward.kit import Actor, Json, Scene, Story


def _subscribe(method: str, actor: Actor) -> None:
    plan = {"amount": "5", "currency": "EUR", "interval": "year", "anchor": str(datetime.now(UTC).date()), "cycles": 1}
    work_id = actor.start("subscriptions", plan | {"customer": f"cus_{actor.tag}", "paymentMethod": method})
    if method != "pm_card_visa":
        actor.until(lambda: actor.sandbox.log("notification", customer=f"cus_{actor.tag}"))
        change = {"paymentMethod": "pm_card_visa"}
        actor.until(lambda: actor.requester.call("PUT", f"subscriptions/{work_id}/payment-method", json=change))
        actor.wait(work_id)
    elif actor.wait(work_id, "retrying")["phase"] == "retrying":  # which a good card never is
        actor.until(lambda: actor.sandbox.log("notification", customer=f"cus_{actor.tag}"))


def _payment(entry: Json) -> str | None:
    if entry["event"] == "notification" and entry["type"] == "payment.declined":
        return "reminder"
    return f"charge of {entry['amount']}" if entry["event"] == "stripe.charge" else None


def _story(name: str, method: str, *expected: str, scene: Scene | None = None) -> Story:
    play = partial(_subscribe, method)
    return Story(name, "subscriptions", play, lambda _: expected, _payment, key_prefix="cus_", scene=scene)


_LOST = Scene(
    "Stripe charges a card, and its reply is lost. No reminder is sent, and no second charge.",
    "reply lost",
    "POST stripe",
    earlier=1,
)

STORIES = [
    _story("paid", "pm_card_visa", "charge of 500", scene=_LOST),
    _story("declined", "pm_card_chargeDeclined", "reminder", "charge of 500"),
]
