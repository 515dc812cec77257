"""Checks the configuration and each provider's access from inside the app, with reads only."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Literal

from fastapi import APIRouter

from onceward.domain.base import Model
from onceward.domain.effects import Unanswered, Unknown
from onceward.domain.outcomes import StepFailure
from onceward.domain.people import Verb
from onceward.domain.problems import Forbidden, NotConfigured, Problem
from onceward.ledger import heartbeat
from onceward.ledger.log import log_failure
from onceward.ledger.records import utcnow
from onceward.runtime.core_settings import ConsoleSettings, NotifySettings
from onceward.runtime.definition import Probe
from onceward.runtime.services import services
from onceward.web.context import current_caller, current_engine, current_registry

router = APIRouter(tags=["health"])


class Check(Model):
    name: str
    result: Literal["ok", "off", "failed"]
    """`off`: none of its required settings is given."""
    detail: str = ""


class Diagnosis(Model):
    checks: list[Check]


async def _settings_only(*loads: Callable[[], object]) -> None:
    for load in loads:
        load()


async def _sweeper() -> None:
    swept = await heartbeat.read(services().ledger)
    if swept is None or (utcnow() - swept.at).total_seconds() > 900:
        raise Unknown("No sweep has finished in the last 15 minutes.")
    if swept.failing:
        raise Unknown(f"The sweeper can't read or move {swept.failing} records, such as {swept.example}.")


# A webhook's receiver can't be tried without causing its effect.
_CORE: dict[str, Probe] = {
    "ledger and sweeper": _sweeper,
    "documents": lambda: services().documents.ping(),
    "engine": lambda: current_engine.get().find("doctor"),
    "notifications (settings only)": partial(_settings_only, NotifySettings.load),
    "console (settings only)": partial(_settings_only, ConsoleSettings.load),
}


def _probes_of(scenario: str) -> dict[str, Probe]:
    workflows = current_registry.get().of(scenario)
    probes: dict[str, Probe] = {"settings": partial(_settings_only, *(each.require_settings for each in workflows))}
    probes |= {name: probe for workflow in workflows for name, probe in workflow.checks.items()}
    return {f"{scenario}: {name}": probe for name, probe in probes.items()}


async def _run(name: str, probe: Probe) -> Check:
    try:
        await asyncio.wait_for(probe(), 20)
    except NotConfigured as missing:
        return Check(name=name, result="off" if missing.untouched else "failed", detail=missing.detail)
    except (Unanswered, StepFailure, Problem) as error:
        return Check(name=name, result="failed", detail=str(error))
    except Exception as error:
        log_failure("doctor", error)
        return Check(name=name, result="failed", detail=type(error).__name__)
    return Check(name=name, result="ok")


@router.get("/doctor")
async def doctor() -> Diagnosis:
    """Covers the scenarios that you operate."""
    if not (scenarios := current_registry.get().visible(current_caller.get(), verb=Verb.OPERATE)):
        raise Forbidden("This needs an operate role.")
    probes = _CORE | {name: probe for scenario in scenarios for name, probe in _probes_of(scenario).items()}
    checks = []
    for name, probe in probes.items():
        checks.append(asyncio.create_task(_run(name, probe)))
        # Each gets a head start: on a cold worker the next one's SDK blocks the loop while it loads.
        await asyncio.wait(checks[-1:], timeout=2)
    return Diagnosis(checks=await asyncio.gather(*checks))
