from datetime import timedelta

from pydantic import PositiveInt

from onceward import Duration, Pace, Secret, Settings
from onceward.lowlevel import BaseUrl


class StripeSettings(Settings, env_prefix="ONCEWARD_STRIPE_"):
    """Stripe, for subscriptions."""

    api_key: Secret
    """A restricted key that may write PaymentIntents."""
    webhook_secret: Secret
    """The signing secret of the endpoint `/api/webhooks/stripe`."""
    calls_per_second: PositiveInt = 18
    """Stripe allows 25 to one endpoint, and a few more than this may go in a burst. A payment takes two."""
    timeout: Duration = timedelta(seconds=30)
    """How long to wait for a reply."""
    url: BaseUrl = "https://api.stripe.com"
    """The API."""

    @property
    def pace(self) -> Pace:
        return Pace(provider="stripe", per_minute=60 * self.calls_per_second)


class BillingSettings(Settings, env_prefix="ONCEWARD_BILLING_"):
    """The rules of collection."""

    grace: Duration = timedelta(days=7)
    """How long a cycle may stay unpaid before it is past due, or in doubt before a person is told."""
    retry_after: Duration = timedelta(days=2)
    """The time from a decline to the next attempt, within the grace period."""
    shortest_interval: Duration = timedelta(days=1)
    """Subscriptions with a shorter interval are refused."""
