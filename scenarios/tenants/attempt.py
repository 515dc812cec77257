"""A tenant's record, and what ARM reports about it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from onceward import Model, Workflow
from onceward.lowlevel import optional
from scenarios.tenants.settings import TenantSettings

STAGES = ("network", "database", "storage", "application", "dns", "readiness", "activation")
SETTLED = ("Succeeded", "Failed", "Canceled")
# The effects of an attempt that create something.
NAME, GROUP, DEPLOYMENT = "name", "group", "deployment"
TAKEN = "It exists already, and this attempt did not make it."
DEPLOYMENTS_PATH = "/providers/Microsoft.Resources/deployments/"


def founding_id(group_id: str) -> str:
    """The deployment that makes a group: in the subscription, under the group's name."""
    return group_id.replace("/resourceGroups/", DEPLOYMENTS_PATH)


class Spec(Model):
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(-[a-z0-9]+)*$", min_length=3, max_length=20)]
    region: Annotated[str, Field(pattern=r"^[a-z][a-z0-9]{2,29}$", examples=["westeurope"])]
    size: Literal["small", "large"] = "small"


class Site(Model):
    """Where and what to deploy, as the settings stood at admission."""

    subscription: str
    dns_zone: str
    dns_zone_group: str
    image: str
    template: str
    """The address of the compiled template."""


class Created(Model):
    """A resource that one of the attempt's deployments set out to create."""

    id: str
    type: str
    started_at: datetime


class Attempt(Model):
    number: int
    owner: str
    """Unique to the attempt, and on everything that it makes."""
    site: Site
    group: str
    deadline: datetime | None = None
    looked_at: datetime | None = optional(None)
    """To within a minute, when the budget was last checked."""
    stages: dict[str, str] = Field(default_factory=lambda: dict.fromkeys(STAGES, "pending"))
    host: str | None = None
    created: list[Created] = []
    """In the order in which ARM finished them, which is an order of their dependencies."""
    unsettled: list[str] = []
    deleted: list[str] = []
    error: str | None = None
    cleanup_errors: list[str] = []


class TenantData(Model):
    spec: Spec
    attempt: Attempt
    stray_claims: dict[str, datetime] = Field(default={}, exclude_if=lambda claims: not claims)
    """By owner, when each attempt gave up on a claim to the name. Nothing but its token's expiry can stop one."""

    @property
    def group_id(self) -> str:
        return f"/subscriptions/{self.attempt.site.subscription}/resourceGroups/{self.attempt.group}"

    @property
    def deployment_id(self) -> str:
        return f"{self.group_id}{DEPLOYMENTS_PATH}onboarding"

    @property
    def record_id(self) -> str:
        site = self.attempt.site
        group = f"/subscriptions/{site.subscription}/resourceGroups/{site.dns_zone_group}"
        return f"{group}/providers/Microsoft.Network/dnsZones/{site.dns_zone}/CNAME/{self.spec.name}"


tenants = Workflow("tenant", TenantData, starter=False, settings=[TenantSettings], routes="scenarios.tenants.routes")


@dataclass(frozen=True)
class Progress:
    state: str
    modules: dict[str, str]
    """The state of each module that ARM has started, by name."""
    errors: list[str]
    host: str | None


@dataclass
class Aftermath:
    """Everything that a deployment and the deployments inside it have touched."""

    created: list[Created] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Present:
    """Something that exists now."""

    id: str
    type: str
    owner: str | None
    created_at: datetime | None = None
    managed_by: str | None = None
    etag: str | None = None
    points_somewhere: bool = False
    """Of a DNS record."""


@dataclass(frozen=True)
class Inventory:
    record: Present | None
    group: Present | None
    resources: list[Present]
