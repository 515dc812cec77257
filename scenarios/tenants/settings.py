from datetime import timedelta
from typing import Annotated

from pydantic import Field

from onceward import Duration, Settings, SigningKey, Url


class TenantSettings(Settings, env_prefix="ONCEWARD_TENANTS_"):
    """Tenant onboarding."""

    subscription_id: Annotated[str, Field(pattern=r"^[0-9a-fA-F-]{36}$")]
    """Where environments are made."""
    dns_zone: str
    """An existing public zone in that subscription."""
    dns_zone_group: str
    """The zone's resource group."""
    image: str
    """The container image of a tenant's application."""
    activation_url: Url
    """Receives a signed `tenant.activated`, and must ignore a repeated `webhook-id`."""
    activation_secret: SigningKey
    """Standard Webhooks secret for it."""
    readiness_url: Url = "https://{host}/healthz"
    """Answers 200 once the application at `{host}` is ready."""
    budget: Duration = timedelta(minutes=45)
    """How long provisioning may take; and, each afresh, activation, draining and deleting."""
    watch: Duration = timedelta(hours=30)
    """How long clean-up looks out for a claim to the DNS name that got no reply: longer than its token can live."""
    poll: Duration = timedelta(seconds=15)
    """The time between two looks at ARM, unless it asks for more."""
