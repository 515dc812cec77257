"""Stripe, made once for a worker. Its SDK is slow to load, so that waits until it is first needed."""

from onceward import Pace
from onceward.lowlevel import per_worker, services
from scenarios.subscriptions.settings import StripeSettings
lazy from scenarios.subscriptions.stripe import Stripe


@per_worker
def stripe() -> Stripe:
    return Stripe(StripeSettings.get(), services().http)


def pace() -> Pace:
    return StripeSettings.get().pace
