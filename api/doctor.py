"""Checks the configuration and each provider's access from inside the app, with reads only."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal

from fastapi import APIRouter

from api.context import current_caller, current_engine
from api.scenarios import visible
from onceward.domain.base import Model
from onceward.domain.effects import Unanswered, Unknown
from onceward.domain.people import Verb
from onceward.domain.problems import Forbidden, NotConfigured, Problem
from onceward.ledger import heartbeat
from onceward.ledger.log import log_failure
from onceward.ledger.records import utcnow
from onceward.services import Services, services
from onceward.settings.billing import BillingSettings
from onceward.settings.core import ConsoleSettings, NotifySettings
from onceward.settings.incidents import IncidentSettings
from onceward.settings.orders import OrderSettings

router = APIRouter(tags=["health"])

type Probe = Callable[[Services], Awaitable[object]]


class Check(Model):
    name: str
    result: Literal["ok", "off", "failed"]
    """`off`: none of its required settings is given."""
    detail: str = ""


class Diagnosis(Model):
    checks: list[Check]


def _settings_only(load: Callable[[Services], object]) -> Probe:
    """A webhook's receiver can't be tried without causing its effect."""

    async def probe(app: Services) -> None:
        load(app)

    return probe


async def _sweeper(app: Services) -> None:
    swept = await heartbeat.read(app.ledger)
    if swept is None or (utcnow() - swept.at).total_seconds() > 900:
        raise Unanswered(Unknown("No sweep has finished in the last 15 minutes."))
    if swept.failing:
        raise Unanswered(Unknown(f"The sweeper can't read or move {swept.failing} records, such as {swept.example}."))


async def _dns_zone(app: Services) -> None:
    settings = app.tenant_settings
    group = f"/subscriptions/{settings.subscription_id}/resourceGroups/{settings.dns_zone_group}"
    if not await app.arm.get(f"{group}/providers/Microsoft.Network/dnsZones/{settings.dns_zone}", "2018-05-01"):
        raise Unanswered(Unknown("ARM has no such DNS zone."))


def _each_app(read: Callable[[Services, str, str], Awaitable[object]]) -> Probe:
    async def probe(app: Services) -> None:
        for name, policy in app.load(IncidentSettings).policy.items():
            await read(app, name, policy.id)

    return probe


_CORE: dict[str, Probe] = {
    "ledger and sweeper": _sweeper,
    "documents": lambda app: app.documents.ping(),
    "engine": lambda _: current_engine.get().find("doctor"),
    "notifications (settings only)": _settings_only(lambda app: app.load(NotifySettings)),
    "console (settings only)": _settings_only(lambda app: app.load(ConsoleSettings)),
}
_BY_SCENARIO: dict[str, dict[str, Probe]] = {
    "invoices": {
        "rules": _settings_only(lambda app: app.invoice_rules),
        "accounting": lambda app: app.accounting.ping(),
    },
    "tenants": {"ARM and the DNS zone": _dns_zone},
    "subscriptions": {
        "rules": _settings_only(lambda app: app.load(BillingSettings)),
        "Stripe": lambda app: app.stripe.ping(),
    },
    "articles": {"source": lambda app: app.cms.page(None), "index": lambda app: app.index.versions(["doctor"])},
    "incidents": {
        "Container Apps": _each_app(lambda app, _, resource: app.container_apps.state(resource)),
        "metrics": _each_app(lambda app, name, _: app.telemetry.metrics(name)),
        "logs": _each_app(lambda app, name, _: app.telemetry.logs(name)),
        "model": lambda app: app.planner.ping(),
    },
    "orders": {"receiver (settings only)": _settings_only(lambda app: app.load(OrderSettings))},
}


async def _run(name: str, probe: Probe) -> Check:
    try:
        await asyncio.wait_for(probe(services()), 20)
    except NotConfigured as missing:
        return Check(name=name, result="off" if missing.untouched else "failed", detail=missing.detail)
    except (Unanswered, Problem) as error:
        return Check(name=name, result="failed", detail=str(error))
    except Exception as error:
        log_failure("doctor", error)
        return Check(name=name, result="failed", detail=type(error).__name__)
    return Check(name=name, result="ok")


@router.get("/doctor")
async def doctor() -> Diagnosis:
    """Covers the scenarios that you operate."""
    if not (scenarios := visible(current_caller.get(), verb=Verb.OPERATE)):
        raise Forbidden("This needs an operate role.")
    probes = _CORE | {f"{s}: {name}": probe for s in scenarios for name, probe in _BY_SCENARIO.get(s, {}).items()}
    checks = []
    for name, probe in probes.items():
        checks.append(asyncio.create_task(_run(name, probe)))
        # Each gets a head start: on a cold worker the next one's SDK blocks the loop while it loads.
        await asyncio.wait(checks[-1:], timeout=2)
    return Diagnosis(checks=await asyncio.gather(*checks))
