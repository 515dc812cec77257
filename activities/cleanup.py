from functools import partial
from typing import TYPE_CHECKING

import azure.durable_functions as df

from activities.step import step
from activities.tenants import delete, no_stray_claim, within_budget
from onceward.domain.phases import TenantPhase as Phase
from onceward.domain.tenants import cleanup, ownership
from onceward.domain.tenants.attempt import DEPLOYMENT, GROUP, SETTLED, TENANT, Aftermath, TenantData
from onceward.domain.work import widening
from onceward.ledger.records import utcnow
from onceward.ledger.turn import Turn, unchanged
from onceward.services import Services

if TYPE_CHECKING:
    from onceward.providers.provisioning import Provisioning

blueprint = df.Blueprint()


@step(blueprint, TENANT, Phase.DRAINING)
@within_budget
async def drain_attempt(turn: Turn[TenantData], app: Services, arm: "Provisioning") -> None:
    """Waits until nothing that the attempt submitted can still create anything."""
    data, poll = turn.work.data, app.tenant_settings.poll
    for name, target in arm.creations.items():
        if not await turn.withdraw(name, target):
            return
    aftermath: Aftermath | None = Aftermath()
    if ownership.made(turn.work, DEPLOYMENT):
        request = {"id": data.deployment_id}
        await turn.perform("cancel", arm.cancel, request=request, authority=cleanup.AUTHORITY, then=unchanged)
        aftermath = await turn.read(arm.environments.aftermath(data.deployment_id), poll)
    elif ownership.made(turn.work, GROUP):
        founding = await turn.read(arm.environments.founding(data.group_id), poll)
        aftermath = Aftermath(unsettled=[] if founding.state in SETTLED else [data.group_id]) if founding else None
    if aftermath:
        await turn.change(partial(cleanup.follow_drain, aftermath=aftermath, poll=poll))


@step(blueprint, TENANT, Phase.DELETING)
@within_budget
async def delete_next_resource(turn: Turn[TenantData], app: Services, arm: "Provisioning") -> None:
    """Confirms the last delete, then checks ownership afresh for the next."""
    poll = app.tenant_settings.poll
    if accepted := cleanup.accepted_deletion(turn.work):
        name, effect = accepted
        outcome = await turn.read(arm.environments.is_gone(effect.request, effect.receipt or {}), poll)
        if outcome is not None:
            await turn.change(partial(cleanup.follow_deletion, name=name, outcome=outcome, poll=poll))
        if outcome is not True:
            return
    if not (inventory := await turn.read(arm.environments.inventory(turn.work.data), poll)):
        return
    if doubts := ownership.doubts(turn.work, inventory):
        await turn.change(partial(cleanup.keep, doubts=doubts))
    elif victim := ownership.next_to_delete(turn.work, inventory):
        await delete(turn, arm, victim)
    else:
        await turn.change(cleanup.finish)


@step(blueprint, TENANT, Phase.WATCHING)
async def watch_name(turn: Turn[TenantData], app: Services) -> None:
    """Removes the empty record that a stray claim makes, until none can arrive."""
    data, settings, began = turn.work.data, app.tenant_settings, utcnow()
    arm = await app.provisioning(data.attempt.site.template)
    pause = widening(turn.work.entered_at, began, settings.poll) - began
    clear = await no_stray_claim(turn, arm, pause)
    await turn.change(partial(cleanup.follow_watch, looked_at=began, clear=clear, period=settings.watch, pause=pause))
