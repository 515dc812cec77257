from azure.core.exceptions import AzureError
from fastapi import APIRouter, Response

from onceward.domain.base import Model
from onceward.domain.problems import NotConfigured
from onceward.ledger import heartbeat
from onceward.ledger.records import utcnow
from onceward.runtime.services import services
from onceward.web.context import current_registry

router = APIRouter(tags=["health"])

HEALTH = ("/api/health", "/api/health/onceward")
"""The second is for an app that has a route of its own at the first."""


class Health(Model):
    storage: bool
    sweeper_age_seconds: float | None = None
    sweeper_failures: int = 0
    """Work that is due, and that the sweeper could not read or move."""
    scenarios: list[str]
    """Those whose providers are configured."""


@router.get("/health/onceward", include_in_schema=False)
@router.get("/health", responses={503: {"model": Health}})
async def health(response: Response) -> Health:
    enabled = list(filter(_is_enabled, current_registry.get().scenarios))
    try:
        swept = await heartbeat.read(services().ledger)
    except AzureError, NotConfigured:
        response.status_code = 503
        return Health(storage=False, scenarios=enabled)
    if swept is None:
        return Health(storage=True, scenarios=enabled)
    age = round((utcnow() - swept.at).total_seconds(), 1)
    return Health(storage=True, sweeper_age_seconds=age, sweeper_failures=swept.failing, scenarios=enabled)


def _is_enabled(scenario: str) -> bool:
    try:
        for workflow in current_registry.get().of(scenario):
            workflow.require_settings()
    except NotConfigured:
        return False
    return True
