"""Stripe, made once for a worker. Its SDK is slow to load, so that waits until it is first needed."""

from typing import TYPE_CHECKING

from onceward.lowlevel import per_worker, services
from scenarios.subscriptions.settings import StripeSettings

if TYPE_CHECKING:
    from scenarios.subscriptions.stripe import Stripe


@per_worker
def stripe() -> "Stripe":
    from scenarios.subscriptions.stripe import Stripe

    return Stripe(StripeSettings.get(), services().http)
