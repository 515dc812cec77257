from functools import partial
from typing import TYPE_CHECKING, Any

from activities.tenants import delete, no_stray_claim, submit_deployment, within_budget
from onceward import Failed
from onceward.lowlevel import Step, StepContext, next_backoff, unchanged, utcnow
from scenarios.tenants import cleanup, ownership
from scenarios.tenants.attempt import DEPLOYMENT, GROUP, SETTLED, Aftermath, TenantData, tenants
from scenarios.tenants.onboarding import CLEANING, Tenant
from scenarios.tenants.phases import TenantPhase as Phase
from scenarios.tenants.providers import provisioning
from scenarios.tenants.settings import TenantSettings

if TYPE_CHECKING:
    from scenarios.tenants.provisioning import Provisioning


@tenants.activity(Phase.DRAINING)
@within_budget
async def drain_attempt(ctx: StepContext[TenantData], arm: Provisioning) -> None:
    """Waits until nothing that the attempt submitted can still create anything."""
    data, poll = ctx.work.data, TenantSettings.get().poll
    for name, target in arm.creations.items():
        if not await ctx.withdraw(name, target):
            return
    aftermath: Aftermath | None = Aftermath()
    if ownership.made(ctx.work, DEPLOYMENT):
        request = {"id": data.deployment_id}
        await ctx.perform("cancel", arm.cancel, request=request, authority=cleanup.AUTHORITY, then=unchanged)
        aftermath = await ctx.read(arm.environments.aftermath(data.deployment_id), poll)
    elif ownership.made(ctx.work, GROUP):
        founding = await ctx.read(arm.environments.founding(data.group_id), poll)
        aftermath = Aftermath(unsettled=[] if founding.state in SETTLED else [data.group_id]) if founding else None
    if aftermath:
        await ctx.change(partial(cleanup.follow_drain, aftermath=aftermath, poll=poll))


@tenants.activity(Phase.DELETING, gives=bool)
@within_budget
async def delete_resources(ctx: StepContext[TenantData], arm: Provisioning) -> None:
    """One at a time: confirms the last delete, then checks ownership afresh. Gives whether a claim may still arrive."""
    poll = TenantSettings.get().poll
    if accepted := cleanup.accepted_deletion(ctx.work):
        name, effect = accepted
        outcome = await ctx.read(arm.environments.is_gone(effect.request, effect.receipt or {}), poll)
        if outcome is not None:
            await ctx.change(partial(cleanup.follow_deletion, name=name, outcome=outcome, poll=poll))
        if outcome is not True:
            return
    if not (inventory := await ctx.read(arm.environments.inventory(ctx.work.data), poll)):
        return
    if doubts := ownership.doubts(ctx.work, inventory):
        await ctx.change(partial(cleanup.keep, doubts=doubts))
    elif victim := ownership.next_to_delete(ctx.work, inventory):
        await delete(ctx, arm, victim)
    else:
        await ctx.change(cleanup.finish)


@tenants.activity(Phase.WATCHING)
async def watch_name(ctx: StepContext[TenantData]) -> None:
    """Removes the empty record that a stray claim makes, until none can arrive."""
    data, settings, began = ctx.work.data, TenantSettings.get(), utcnow()
    arm = await provisioning(data)
    pause = next_backoff(ctx.work.entered_at, began, settings.poll) - began
    clear = await no_stray_claim(ctx, arm, pause)
    await ctx.change(partial(cleanup.follow_watch, looked_at=began, clear=clear, period=settings.watch, pause=pause))


@tenants.upgrade
def branches_taken(work: Tenant) -> dict[Step[Any], Any]:
    failed: dict[Step[Any], Any] = {submit_deployment: Failed} if work.phase in CLEANING else {}
    return failed | ({delete_resources: True} if work.phase == Phase.WATCHING else {})
