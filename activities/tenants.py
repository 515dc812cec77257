from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial, wraps

lazy from aiohttp import ClientTimeout

from onceward import Unknown
from onceward.http import Reply, WebhookTarget
from onceward.lowlevel import Contract, Finding, Json, StepContext, Untraceable, Watermark, services
from scenarios.shared.settings import ArmSettings
from scenarios.tenants import cleanup, onboarding, ownership
from scenarios.tenants.attempt import DEPLOYMENT, GROUP, NAME, Present, TenantData, tenants
from scenarios.tenants.onboarding import ACTIVATION, AUTHORITY
from scenarios.tenants.phases import TenantPhase as Phase
from scenarios.tenants.providers import provisioning
from scenarios.tenants.settings import TenantSettings
lazy from scenarios.shared.arm import arm
lazy from scenarios.tenants.provisioning import Provisioning

type Onboarding = StepContext[TenantData]

_ACTIVATION = Contract(timedelta(seconds=15), "Ask the receiver whether the tenant is active.", fenced=True)


def within_budget(
    body: Callable[[Onboarding, Provisioning], Awaitable[None]],
) -> Callable[[Onboarding], Awaitable[None]]:
    """Gives the step ARM as the attempt's template needs it. It looks first, so what is done in time is never lost."""

    @wraps(body)
    async def budgeted(ctx: Onboarding) -> None:
        budget, poll = TenantSettings.get().budget, TenantSettings.get().poll
        await ctx.change(partial(onboarding.start_budget, budget=budget))
        if ctx.holds:
            await body(ctx, await provisioning(ctx.work.data))
            await ctx.change(partial(onboarding.keep_to_budget, budget=budget, poll=poll, answered=not ctx.unanswered))

    return budgeted


async def delete(ctx: Onboarding, arm: Provisioning, victim: Present, *, stray: bool = False) -> bool:
    """Whether ARM has accepted it."""
    name = cleanup.deletion_name(victim, stray=stray)
    request = {"id": victim.id, "apiVersion": arm.environments.versions.get(victim.type.lower()), "etag": victim.etag}
    follow = partial(cleanup.follow_refusal, name=name)
    await ctx.perform(name, arm.delete, request=request, authority=cleanup.AUTHORITY, then=follow)
    return ctx.work.has(name, Watermark.SENT)


async def no_stray_claim(ctx: Onboarding, arm: Provisioning, pause: timedelta) -> bool:
    """If there is one it is removed, and the work rests until the next look."""
    if not (inventory := await ctx.read(arm.environments.inventory(ctx.work.data), pause)):
        return False
    record = ownership.stray_claim(ctx.work.data, inventory)
    if record and await delete(ctx, arm, record, stray=True):
        await ctx.change(lambda work, now: work.resume_at(now + ctx.first_retry))
    return record is None


async def _is_ready(data: TenantData) -> bool:
    url = TenantSettings.get().readiness_url.replace("{host}", data.attempt.host or "")
    reply = await services().http.call("GET", url, timeout=ClientTimeout(10))
    return isinstance(reply, Reply) and reply.status == 200


@tenants.activity(Phase.CLAIMING, settled_later=True)
@within_budget
async def submit_deployment(ctx: Onboarding, arm: Provisioning) -> None:
    data, poll = ctx.work.data, TenantSettings.get().poll

    async def create(name: str, **request: object) -> bool:
        follow = partial(onboarding.follow_creation, name=name)
        await ctx.perform(name, arm.creations[name], request=request, authority=AUTHORITY, then=follow)
        return ownership.made(ctx.work, name)

    async def group_is_made() -> bool:
        progress = await ctx.read(arm.environments.founding(data.group_id), poll)
        return bool(progress and await ctx.change(partial(onboarding.group_is_made, progress=progress, poll=poll)))

    if data.stray_claims and NAME not in ctx.work.effects and not await no_stray_claim(ctx, arm, poll):
        return
    if (
        await create(NAME, id=data.record_id, owner=data.attempt.owner)
        and await create(GROUP, id=data.group_id, owner=data.attempt.owner, location=data.spec.region)
        and await group_is_made()
        and await create(DEPLOYMENT, **onboarding.deployment_request(ctx.work))
    ):
        await ctx.change(lambda work, _: work.conclude())


@tenants.activity(Phase.DEPLOYING)
@within_budget
async def watch_deployment(ctx: Onboarding, arm: Provisioning) -> None:
    poll = TenantSettings.get().poll
    if progress := await ctx.read(arm.environments.progress(ctx.work.data.deployment_id), poll):
        await ctx.change(partial(onboarding.follow_deployment, progress=progress, poll=poll))


@tenants.activity(Phase.VERIFYING)
@within_budget
async def check_readiness(ctx: Onboarding, arm: Provisioning) -> None:
    data, poll = ctx.work.data, TenantSettings.get().poll
    if not await _is_ready(data):
        await ctx.change(lambda work, now: work.resume_at(now + poll))
    elif aftermath := await ctx.read(arm.environments.aftermath(data.deployment_id), poll):
        await ctx.change(partial(onboarding.follow_readiness, created=aftermath.created))


@tenants.activity(Phase.ACTIVATING, effect=ACTIVATION)
@within_budget
async def activate_tenant(ctx: Onboarding, arm: Provisioning) -> None:
    data, settings = ctx.work.data, TenantSettings.get()
    if not (inventory := await ctx.read(arm.environments.inventory(data), settings.poll)):
        return
    doubts = ownership.missing(inventory) + ownership.doubts(ctx.work, inventory)
    facts = {
        "tenant": data.spec.name,
        "host": data.attempt.host,
        "resourceGroup": data.group_id,
        "workId": ctx.work.id,
    }
    await ctx.perform(
        ACTIVATION,
        WebhookTarget(settings.activation_url, settings.activation_secret, _ACTIVATION),
        request={"type": "tenant.activated", "data": facts},
        authority=AUTHORITY,
        allowed=partial(onboarding.may_activate, doubts=doubts, ready=await _is_ready(data), poll=settings.poll),
        then=onboarding.follow_activation,
    )


@tenants.witness
async def find_creation(work: onboarding.Tenant, name: str, request: Json) -> Finding:
    target = (await provisioning(work.data)).creations.get(name)
    return await target.look_up(work.effects[name].key, request) if target else Untraceable()


@tenants.requires
def managed_identity() -> object:
    return ArmSettings.get(), services().credential


@tenants.check("ARM and the DNS zone")
async def find_the_zone() -> None:
    settings = TenantSettings.get()
    group = f"/subscriptions/{settings.subscription_id}/resourceGroups/{settings.dns_zone_group}"
    if not await arm().get(f"{group}/providers/Microsoft.Network/dnsZones/{settings.dns_zone}", "2018-05-01"):
        raise Unknown("ARM has no such DNS zone.")
