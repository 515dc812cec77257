"""Subscription billing, locally."""

from datetime import UTC, datetime

from onceward.kit import TIMEOUT, Kit, Stack
from scenarios.subscriptions.local import stripe
from scenarios.subscriptions.local.stories import STORIES


def _seed(stack: Stack, series: str) -> dict[str, str]:
    clerk, ids = stack.client("clerk", "subscriptions.submit"), {}
    plan = {"amount": "19.99", "currency": "EUR", "interval": "month", "anchor": str(datetime.now(UTC).date())}
    for shows, method in {
        "paid": "pm_card_visa",
        "declined": "pm_card_chargeDeclined",
        "pending": "pm_processing",
    }.items():
        ids[shows] = clerk.start("subscriptions", plan | {"customer": f"cus_{shows}{series}", "paymentMethod": method})[
            "workId"
        ]
    return ids


KIT = Kit(
    twins=lambda stage: stripe.Stripe(stage.world, stage.session, f"{stage.app_url}/api/webhooks/stripe").routes(),
    settings=lambda url: {
        "ONCEWARD_STRIPE_URL": f"{url}/stripe",
        "ONCEWARD_STRIPE_API_KEY": stripe.API_KEY,
        "ONCEWARD_STRIPE_WEBHOOK_SECRET": stripe.WEBHOOK_SECRET,
    },
    signatures=lambda body: {"stripe": stripe.signature(body)},
    stories=STORIES,
    drill_settings=lambda _: {"ONCEWARD_STRIPE_TIMEOUT": str(TIMEOUT), "ONCEWARD_STRIPE_CALLS_PER_SECOND": "10000"},
    outages=["^/stripe/"],
    seed=_seed,
    verbs="scenarios.subscriptions.local.verbs",
)
