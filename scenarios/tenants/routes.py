from functools import partial
from pathlib import Path

from fastapi import APIRouter, Response

from onceward.api import (
    IdempotencyKey,
    Reason,
    Routes,
    Summary,
    WorkId,
    accepted,
    admit,
    cancel,
    claim,
    current_caller,
    current_engine,
    operable,
    store,
)
from onceward.lowlevel import AnyWork, Json, Verb, address_of, digest, dispatch, services
from scenarios.tenants import onboarding
from scenarios.tenants.arm_templates import compiled_template
from scenarios.tenants.attempt import Site, Spec, tenants
from scenarios.tenants.settings import TenantSettings

router = APIRouter(tags=["tenants"])


def _site(work_id: str, template: bytes) -> Site:
    """The template is stored with the work, so that a later deploy of this app can't change an attempt."""
    tenants.require_settings()
    settings = TenantSettings.get()
    return Site(
        subscription=settings.subscription_id,
        dns_zone=settings.dns_zone,
        dns_zone_group=settings.dns_zone_group,
        image=settings.image,
        template=address_of(work_id, template),
    )


@router.post("/tenants", status_code=202, openapi_extra={"x-workflow": "tenant"})
async def onboard_tenant(spec: Spec, key: IdempotencyKey, response: Response) -> Summary:
    current_caller.get().require(tenants.scenario, Verb.SUBMIT)
    template = compiled_template()
    site, request = _site(tenants.id(spec.name), template), await claim(tenants.scenario, key, digest(spec.as_json()))
    again = partial(onboarding.readmit, spec=spec, site=site, request=request)
    return accepted(await admit(onboarding.admit(spec, site, request), again, [template]), response)


@router.post("/tenants/{workId}/cancel", status_code=202)
async def cancel_onboarding(work_id: WorkId, body: Reason, response: Response) -> Summary:
    """Fences the attempt, and cleans up as after a failure."""
    await operable(tenants, work_id)
    return await cancel(work_id, response, body)


@router.post("/tenants/{workId}/retry", status_code=202)
async def retry_onboarding(work_id: WorkId, key: IdempotencyKey, response: Response) -> Summary:
    """Starts a new attempt, in a new resource group, once the last has been cleaned up."""
    record, template = await operable(tenants, work_id), compiled_template()
    site, request = _site(work_id, template), await claim(tenants.scenario, key, digest("retry", work_id))
    retry = partial(onboarding.retry, site=site, request=request)
    await store(record.work, retry, [template])
    await record.change(retry)
    await dispatch.start(current_engine.get(), record.work)
    return accepted(record.work, response)


async def details(work: AnyWork) -> Json:
    attempt = work.data["attempt"]
    earlier = await services().ledger.attachments(work.id, "attempt") if attempt["number"] > 1 else []
    shown = {"spec": work.data["spec"], "stages": attempt["stages"], "attempt": attempt}
    return shown | {"earlierAttempts": [past["attempt"] for past in earlier]}


ROUTES = Routes(router, templates=Path(__file__).with_name("templates"), details={"tenant": details})
