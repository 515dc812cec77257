from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial, wraps
from typing import TYPE_CHECKING

import azure.durable_functions as df
from aiohttp import ClientTimeout

from activities.step import Body, step
from onceward.domain.effects import Contract
from onceward.domain.phases import TenantPhase as Phase
from onceward.domain.records import Watermark
from onceward.domain.tenants import cleanup, onboarding, ownership
from onceward.domain.tenants.attempt import DEPLOYMENT, GROUP, NAME, TENANT, Present, TenantData
from onceward.domain.tenants.onboarding import ACTIVATION, AUTHORITY
from onceward.ledger.turn import Turn
from onceward.providers.http import Reply
from onceward.providers.webhooks import WebhookTarget
from onceward.services import Services

if TYPE_CHECKING:
    from onceward.providers.provisioning import Provisioning

blueprint = df.Blueprint()

_ACTIVATION = Contract(timedelta(seconds=15), "Ask the receiver whether the tenant is active.", fenced=True)


def within_budget(body: Callable[[Turn[TenantData], Services, "Provisioning"], Awaitable[None]]) -> Body[TenantData]:
    """Gives the step ARM as the attempt's template needs it. It looks first, so what is done in time is never lost."""

    @wraps(body)
    async def budgeted(turn: Turn[TenantData], app: Services) -> None:
        budget = app.tenant_settings.budget
        await turn.change(partial(onboarding.start_budget, budget=budget))
        if turn.holds:
            await body(turn, app, await app.provisioning(turn.work.data.attempt.site.template))
            await turn.change(partial(onboarding.keep_to_budget, budget=budget, answered=not turn.unanswered))

    return budgeted


async def delete(turn: Turn[TenantData], arm: "Provisioning", victim: Present, *, stray: bool = False) -> bool:
    """Whether ARM has accepted it."""
    name = cleanup.deletion_name(victim, stray=stray)
    request = {"id": victim.id, "apiVersion": arm.environments.versions.get(victim.type.lower()), "etag": victim.etag}
    follow = partial(cleanup.follow_refusal, name=name)
    await turn.perform(name, arm.delete, request=request, authority=cleanup.AUTHORITY, then=follow)
    return turn.work.has(name, Watermark.SENT)


async def no_stray_claim(turn: Turn[TenantData], arm: "Provisioning", pause: timedelta) -> bool:
    """If there is one it is removed, and the work rests until the next look."""
    if not (inventory := await turn.read(arm.environments.inventory(turn.work.data), pause)):
        return False
    record = ownership.stray_claim(turn.work.data, inventory)
    if record and await delete(turn, arm, record, stray=True):
        await turn.change(lambda work, now: work.rest(now + turn.first_retry))
    return record is None


async def _is_ready(data: TenantData, app: Services) -> bool:
    url = app.tenant_settings.readiness_url.replace("{host}", data.attempt.host or "")
    reply = await app.http.call("GET", url, timeout=ClientTimeout(10))
    return isinstance(reply, Reply) and reply.status == 200


@step(blueprint, TENANT, Phase.CLAIMING)
@within_budget
async def submit_deployment(turn: Turn[TenantData], app: Services, arm: "Provisioning") -> None:
    data, poll = turn.work.data, app.tenant_settings.poll

    async def create(name: str, **request: object) -> bool:
        follow = partial(onboarding.follow_creation, name=name)
        await turn.perform(name, arm.creations[name], request=request, authority=AUTHORITY, then=follow)
        return ownership.made(turn.work, name)

    async def group_is_made() -> bool:
        progress = await turn.read(arm.environments.founding(data.group_id), poll)
        return bool(progress and await turn.change(partial(onboarding.group_is_made, progress=progress, poll=poll)))

    if data.stray_claims and NAME not in turn.work.effects and not await no_stray_claim(turn, arm, poll):
        return
    if (
        await create(NAME, id=data.record_id, owner=data.attempt.owner)
        and await create(GROUP, id=data.group_id, owner=data.attempt.owner, location=data.spec.region)
        and await group_is_made()
        and await create(DEPLOYMENT, **onboarding.deployment_request(turn.work))
    ):
        await turn.change(lambda work, now: work.advance(Phase.DEPLOYING, now))


@step(blueprint, TENANT, Phase.DEPLOYING)
@within_budget
async def watch_deployment(turn: Turn[TenantData], app: Services, arm: "Provisioning") -> None:
    poll = app.tenant_settings.poll
    if progress := await turn.read(arm.environments.progress(turn.work.data.deployment_id), poll):
        await turn.change(partial(onboarding.follow_deployment, progress=progress, poll=poll))


@step(blueprint, TENANT, Phase.VERIFYING)
@within_budget
async def check_readiness(turn: Turn[TenantData], app: Services, arm: "Provisioning") -> None:
    data, poll = turn.work.data, app.tenant_settings.poll
    if not await _is_ready(data, app):
        await turn.change(lambda work, now: work.rest(now + poll))
    elif aftermath := await turn.read(arm.environments.aftermath(data.deployment_id), poll):
        await turn.change(partial(onboarding.follow_readiness, created=aftermath.created))


@step(blueprint, TENANT, Phase.ACTIVATING)
@within_budget
async def activate_tenant(turn: Turn[TenantData], app: Services, arm: "Provisioning") -> None:
    data, settings = turn.work.data, app.tenant_settings
    if not (inventory := await turn.read(arm.environments.inventory(data), settings.poll)):
        return
    doubts = ownership.missing(inventory) + ownership.doubts(turn.work, inventory)
    facts = {
        "tenant": data.spec.name,
        "host": data.attempt.host,
        "resourceGroup": data.group_id,
        "workId": turn.work.id,
    }
    await turn.perform(
        ACTIVATION,
        WebhookTarget(settings.activation_url, settings.activation_secret, app.http, _ACTIVATION),
        request={"type": "tenant.activated", "data": facts},
        authority=AUTHORITY,
        allowed=partial(onboarding.may_activate, doubts=doubts, ready=await _is_ready(data, app), poll=settings.poll),
        then=onboarding.follow_activation,
    )
