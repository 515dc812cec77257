from functools import partial

from fastapi import APIRouter, Response

from api.context import (
    IdempotencyKey,
    WorkId,
    admit,
    change_and_wake,
    claim,
    current_caller,
    current_engine,
    operable,
    store,
)
from api.views import Reason, Summary, accepted
from onceward.domain.base import Json, digest
from onceward.domain.effects import Finding, Untraceable
from onceward.domain.people import Verb
from onceward.domain.tenants import onboarding
from onceward.domain.tenants.attempt import TENANT, Site, Spec
from onceward.ledger import dispatch
from onceward.ledger.documents import address_of
from onceward.ledger.records import AnyWork
from onceward.providers.templates import compiled_template
from onceward.services import Services, services

router = APIRouter(tags=["tenants"])


def _site(work_id: str, template: bytes) -> Site:
    """The template is stored with the work, so that a later deploy of this app can't change an attempt."""
    app = services()
    settings, _ = app.tenant_settings, app.arm
    return Site(
        subscription=settings.subscription_id,
        dns_zone=settings.dns_zone,
        dns_zone_group=settings.dns_zone_group,
        image=settings.image,
        template=address_of(work_id, template),
    )


@router.post("/tenants", status_code=202)
async def onboard_tenant(spec: Spec, key: IdempotencyKey, response: Response) -> Summary:
    current_caller.get().require(TENANT.scenario, Verb.SUBMIT)
    template = compiled_template()
    site, request = _site(TENANT.id(spec.name), template), await claim(TENANT.scenario, key, digest(spec.as_json()))
    again = partial(onboarding.readmit, spec=spec, site=site, request=request)
    return accepted(await admit(onboarding.admit(spec, site, request), again, [template]), response)


@router.post("/tenants/{workId}/cancel", status_code=202)
async def cancel_onboarding(work_id: WorkId, body: Reason, response: Response) -> Summary:
    """Fences the attempt, and cleans up as after a failure."""
    record = await operable(TENANT, work_id)
    await change_and_wake(record, partial(onboarding.cancel, by=current_caller.get().person, reason=body.reason))
    return accepted(record.work, response)


@router.post("/tenants/{workId}/retry", status_code=202)
async def retry_onboarding(work_id: WorkId, key: IdempotencyKey, response: Response) -> Summary:
    """Starts a new attempt, in a new resource group, once the last has been cleaned up."""
    record, template = await operable(TENANT, work_id), compiled_template()
    site, request = _site(work_id, template), await claim(TENANT.scenario, key, digest("retry", work_id))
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


async def witness(app: Services, work: AnyWork, name: str, request: Json) -> Finding:
    target = (await app.provisioning(work.data["attempt"]["site"]["template"])).creations.get(name)
    return await target.look_up(work.effects[name].key, request) if target else Untraceable()
