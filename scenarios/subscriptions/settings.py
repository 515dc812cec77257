from datetime import timedelta

from onceward import Duration, Secret, Settings
from onceward.lowlevel import BaseUrl


class StripeSettings(Settings, env_prefix="ONCEWARD_STRIPE_"):
    """Stripe, for subscriptions."""

    api_key: Secret
    """A restricted key that may write PaymentIntents."""
    webhook_secret: Secret
    """The signing secret of the endpoint `/api/webhooks/stripe`."""
    timeout: Duration = timedelta(seconds=30)
    """How long to wait for a reply."""
    url: BaseUrl = "https://api.stripe.com"
    """The API."""


class BillingSettings(Settings, env_prefix="ONCEWARD_BILLING_"):
    """The rules of collection."""

    grace: Duration = timedelta(days=7)
    """How long a cycle may stay unpaid before it is past due, or in doubt before a person is told."""
    retry_after: Duration = timedelta(days=2)
    """The time from a decline to the next attempt, within the grace period."""
    shortest_interval: Duration = timedelta(days=1)
    """Subscriptions with a shorter interval are refused."""
