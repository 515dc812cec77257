"""The scenarios that the shared routes serve."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from fastapi import APIRouter

from api import articles, incidents, invoices, orders, subscriptions, tenants
from onceward.domain.base import Json
from onceward.domain.effects import Finding
from onceward.domain.people import Caller, Verb
from onceward.domain.problems import Invalid
from onceward.ledger.records import AnyWork
from onceward.services import Services
from onceward.settings.billing import StripeSettings
from onceward.settings.incidents import IncidentSettings
from onceward.settings.orders import OrderSettings
from onceward.settings.search import SearchSettings


@dataclass(frozen=True)
class Scenario:
    kind: str
    """The kind of work that a business key finds."""
    router: APIRouter
    needs: Callable[[Services], object]
    """Raises `NotConfigured` unless its providers are set up."""
    details: Mapping[str, Callable[[AnyWork], Awaitable[Json]]] = field(default_factory=dict)
    """For kinds of work whose status is more than their record's data."""
    witness: Callable[[Services, AnyWork, str, Json], Awaitable[Finding]] | None = None
    """Asks the provider whether the effect of this name and request is done. None if it can't be asked."""


SCENARIOS = {
    "invoices": Scenario(
        "invoice", invoices.router, lambda app: app.invoice_rules, {"batch": invoices.batch_details}, invoices.witness
    ),
    "tenants": Scenario(
        "tenant",
        tenants.router,
        lambda app: app.tenant_settings and app.credential,
        {"tenant": tenants.details},
        tenants.witness,
    ),
    "subscriptions": Scenario(
        "subscription",
        subscriptions.router,
        lambda app: app.load(StripeSettings),
        {"subscription": subscriptions.details},
        subscriptions.witness,
    ),
    "articles": Scenario(
        "article", articles.router, lambda app: app.load(SearchSettings), {"article": articles.details}
    ),
    "incidents": Scenario(
        "incident",
        incidents.router,
        lambda app: app.load(IncidentSettings) and app.credential,
        witness=incidents.witness,
    ),
    "orders": Scenario("order", orders.router, lambda app: app.load(OrderSettings)),
}


def visible(caller: Caller, only: str | None = None, verb: Verb = Verb.READ) -> list[str]:
    if only is None:
        return [name for name in SCENARIOS if caller.may(name, verb)]
    if only not in SCENARIOS:
        raise Invalid(f"The scenarios are {', '.join(SCENARIOS)}.", field="scenario")
    caller.require(only, verb)
    return [only]


async def details(work: AnyWork) -> Json:
    describe = SCENARIOS[work.scenario].details.get(work.kind)
    return await describe(work) if describe else dict(work.data)
