import json
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Any

import scenarios.incidents.checks  # noqa: F401
from onceward import Review
from onceward.http import WebhookTarget
from onceward.lowlevel import (
    READ_TIMEOUT,
    Contract,
    NotConfigured,
    Step,
    StepContext,
    Target,
    Watermark,
    acquire_lock,
    digest,
    services,
    utcnow,
)
from scenarios.incidents import flow, prompt
from scenarios.incidents.flow import (
    MAX_FEEDBACK,
    MAX_WAIT,
    TOOL,
    Evidence,
    Incident,
    IncidentData,
    Proposal,
    Remedy,
    incidents,
)
from scenarios.incidents.phases import IncidentPhase as Phase
from scenarios.incidents.policy import Nothing, RollBack, Runbook, Scale, Suggestion, objection
from scenarios.incidents.providers import container_apps, model, telemetry
from scenarios.incidents.settings import IncidentSettings

type Response = StepContext[IncidentData]


incidents.requires(lambda: services().credential)


@incidents.activity(Phase.COLLECTING)
async def find_app(ctx: Response) -> None:
    def find(work: Incident, now: datetime) -> None:
        if flow.is_in_policy(work, now, policies=IncidentSettings.get().policy):
            work.conclude()

    await ctx.change(find)


async def _collect(ctx: Response, source: str, fetch: Callable[[str], Awaitable[bytes]]) -> None:
    found = await ctx.ask(fetch(ctx.work.data.app or ""))
    evidence = (
        Evidence(address=await services().documents.put(ctx.work.id, found))
        if isinstance(found, bytes)
        else Evidence(missing=found.cause)
    )
    await ctx.change(partial(flow.add_evidence, source=source, evidence=evidence))


@incidents.activity(Phase.COLLECTING)
async def collect_metrics(ctx: Response) -> None:
    await _collect(ctx, "metrics", telemetry().metrics)


@incidents.activity(Phase.COLLECTING)
async def collect_logs(ctx: Response) -> None:
    await _collect(ctx, "logs", telemetry().logs)


@incidents.activity(Phase.PROPOSING, gives=Remedy)
async def propose_remediation(ctx: Response) -> None:
    policies = IncidentSettings.get().policy
    if not await ctx.change(partial(flow.may_propose, policies=policies)):
        return
    data, name = ctx.work.data, ctx.work.data.app or ""
    policy = policies[name]
    if not (state := await ctx.read(container_apps().state(policy.id), ctx.first_retry, MAX_WAIT)):
        return
    evidence = {
        source: (await services().documents.get(item.address)).decode(errors="replace") if item.address else "missing"
        for source, item in data.evidence.items()
    }
    messages = prompt.messages(data, policy, state, evidence)
    address = await services().documents.put(ctx.work.id, json.dumps(messages).encode())
    await ctx.take_time(READ_TIMEOUT)
    if (answer := await ctx.read(model().suggest(messages), ctx.first_retry, MAX_WAIT)) is None:
        return
    fail = partial(flow.fail_try, pause=ctx.first_retry)
    if not isinstance(answer, Suggestion):
        await ctx.change(partial(fail, why=answer))
    elif why := objection(answer.action, name, policy, state):
        await ctx.change(partial(fail, why=why))
    else:
        await ctx.change(partial(flow.propose, suggestion=answer, policy=policy, state=state, prompt=address))


@incidents.approval(phase=Phase.IN_REVIEW)
def review(data: IncidentData, settings: IncidentSettings) -> Review:
    assert data.proposal
    return Review(
        subject=data.proposal.as_json(),
        reasons=[f"A model proposes this for the alert {data.alert.name}."],
        feedback=len(data.feedback) < MAX_FEEDBACK,
        within=settings.review_period,
    )


@incidents.rule
def take_feedback(work: Incident, _now: datetime) -> None:
    approval = work.approvals[-1]
    work.data.feedback.append((approval.decision and approval.decision.reason) or "")
    work.input_id, work.data.proposal = digest(approval.id, "feedback")[:32], None


def _tool(proposal: Proposal) -> Target:
    if not isinstance(proposal.action, Runbook):
        return container_apps().tool
    settings = IncidentSettings.get()
    if not (settings.runbook_url and settings.runbook_secret):
        raise NotConfigured(f"Not configured: {settings.variable('runbook_url')} and its secret.")
    contract = Contract(settings.runbook_timeout, "Ask whoever runs the runbook whether it started with this key.")
    return WebhookTarget(settings.runbook_url, settings.runbook_secret, contract)


@incidents.activity(Phase.ACTING, gives=bool, effect=TOOL)
async def run_tool(ctx: Response) -> None:
    """Gives False, having run nothing, if the plan has gone stale."""
    settings, proposal = IncidentSettings.get(), ctx.work.data.proposal
    assert proposal
    tool, state = _tool(proposal), None
    # An earlier send is settled first: it may be the very reason why the target has changed.
    if not await ctx.withdraw(TOOL, tool) or not ctx.holds:
        return
    if not ctx.work.has(TOOL, Watermark.SENT, Watermark.REFUSED):
        patience = min(MAX_WAIT + settings.verify_after, settings.review_period)
        if not await acquire_lock(ctx, proposal.resource.lower(), flow.is_acting, patience):
            return
        if not (state := await ctx.read(container_apps().state(proposal.resource), ctx.first_retry, MAX_WAIT)):
            return
    policy = settings.policy.get(ctx.work.data.app or "")
    request = proposal.model_dump(mode="json", include={"resource", "action", "assumes"})
    await ctx.perform(
        TOOL,
        tool,
        request={"type": "runbook.requested", "data": request} if isinstance(proposal.action, Runbook) else request,
        allowed=partial(flow.may_act, policy=policy, state=state, period=settings.review_period),
        then=flow.follow_tool,
    )


@incidents.activity(Phase.VERIFYING, gives=bool)
async def verify_remediation(ctx: Response) -> None:
    wait = IncidentSettings.get().verify_after
    if utcnow() < (due := ctx.work.entered_at + wait):
        await ctx.change(lambda work, _: work.resume_at(due))
        return
    if (proposal := ctx.work.data.proposal) and isinstance(proposal.action, Scale | RollBack):
        applied = await ctx.ask(container_apps().applied(proposal.resource))
        if applied is not True:
            await ctx.change(partial(flow.follow_unapplied, answer=applied or None, due=due, pause=ctx.first_retry))
            return
    # Only the second half of the wait counts: the first is the app's time to recover.
    found = await ctx.ask(telemetry().is_well(ctx.work.data.app or "", wait / 2))
    if isinstance(found, tuple):
        well, evidence = found[0], Evidence(address=await services().documents.put(ctx.work.id, found[1]))
    else:
        well, evidence = False, Evidence(missing=found.cause)
    await ctx.change(partial(flow.report, well=well, evidence=evidence))


@incidents.upgrade
def branches_taken(work: Incident) -> dict[Step[Any], Any]:
    if work.phase in (Phase.COLLECTING, Phase.PROPOSING) or not (proposal := work.data.proposal):
        return {}
    remedy = Remedy.NOTHING if isinstance(proposal.action, Nothing) else Remedy.TOOL
    proposed: dict[Step[Any], Any] = {propose_remediation: remedy}
    return proposed | ({run_tool: True} if work.phase == Phase.VERIFYING else {})
