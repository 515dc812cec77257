from datetime import timedelta

from onceward.settings.base import Duration, Group, SigningKey, Url


class OrderSettings(Group, env_prefix="ONCEWARD_ORDERS_"):
    """The order check."""

    url: Url
    """Receives a signed CloudEvent for each approved order."""
    secret: SigningKey
    """Standard Webhooks secret for it."""
    key_window: Duration = timedelta(0)
    """How long the receiver ignores a repeated `Idempotency-Key`. Under 6 minutes, a lost reply stops for a person."""
    timeout: Duration = timedelta(seconds=15)
    """How long to wait for a reply."""
