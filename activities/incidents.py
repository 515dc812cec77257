import json
from collections.abc import Awaitable, Callable
from functools import partial

import azure.durable_functions as df

from activities.step import step
from onceward.domain.effects import Contract, Target, Unknown
from onceward.domain.incidents import flow, prompt
from onceward.domain.incidents.flow import INCIDENT, MAX_WAIT, TOOL, Evidence, IncidentData, Proposal
from onceward.domain.incidents.policy import RollBack, Runbook, Scale, Suggestion, objection
from onceward.domain.phases import IncidentPhase as Phase
from onceward.domain.problems import NotConfigured
from onceward.domain.records import Watermark
from onceward.ledger import locks
from onceward.ledger.records import utcnow
from onceward.ledger.turn import READ_TIMEOUT, Turn
from onceward.providers.webhooks import WebhookTarget
from onceward.services import Services
from onceward.settings.incidents import IncidentSettings

blueprint = df.Blueprint()

type Response = Turn[IncidentData]


async def _collect(turn: Response, app: Services, source: str, fetch: Callable[[str], Awaitable[bytes]]) -> None:
    if source in turn.work.data.evidence:
        return
    name = turn.work.data.app
    found = await turn.ask(fetch(name)) if name else Unknown("The alert's app is not in the policy.")
    evidence = (
        Evidence(address=await app.documents.put(turn.work.id, found))
        if isinstance(found, bytes)
        else Evidence(missing=found.cause)
    )
    await turn.change(partial(flow.add_evidence, source=source, evidence=evidence))


@step(blueprint, INCIDENT, Phase.COLLECTING)
async def collect_metrics(turn: Response, app: Services) -> None:
    await _collect(turn, app, "metrics", app.telemetry.metrics)


@step(blueprint, INCIDENT, Phase.COLLECTING)
async def collect_logs(turn: Response, app: Services) -> None:
    await _collect(turn, app, "logs", app.telemetry.logs)


@step(blueprint, INCIDENT, Phase.PROPOSING)
async def propose_remediation(turn: Response, app: Services) -> None:
    data, settings = turn.work.data, app.load(IncidentSettings)
    if not data.app or not (policy := settings.policy.get(data.app)):
        await turn.change(partial(flow.find_app, policies=settings.policy))
        return
    if not (state := await turn.read(app.container_apps.state(policy.id), turn.first_retry, MAX_WAIT)):
        return
    evidence = {
        source: (await app.documents.get(item.address)).decode(errors="replace") if item.address else "missing"
        for source, item in data.evidence.items()
    }
    messages = prompt.messages(data, policy, state, evidence)
    address = await app.documents.put(turn.work.id, json.dumps(messages).encode())
    await turn.take_time(READ_TIMEOUT)
    if (answer := await turn.read(app.planner.suggest(messages), turn.first_retry, MAX_WAIT)) is None:
        return
    fail = partial(flow.fail_try, pause=turn.first_retry)
    if not isinstance(answer, Suggestion):
        await turn.change(partial(fail, why=answer))
    elif why := objection(answer.action, data.app, policy, state):
        await turn.change(partial(fail, why=why))
    else:
        period = settings.review_period
        await turn.change(
            partial(flow.propose, suggestion=answer, policy=policy, state=state, prompt=address, period=period)
        )


@step(blueprint, INCIDENT, Phase.IN_REVIEW)
async def read_incident_decision(turn: Response, _: Services) -> None:
    await turn.change(flow.follow_decision)


def _tool(proposal: Proposal, app: Services) -> Target:
    if not isinstance(proposal.action, Runbook):
        return app.container_apps.tool
    settings = app.load(IncidentSettings)
    if not (settings.runbook_url and settings.runbook_secret):
        raise NotConfigured(f"Not configured: {settings.variable('runbook_url')} and its secret.")
    contract = Contract(settings.runbook_timeout, "Ask whoever runs the runbook whether it started with this key.")
    return WebhookTarget(settings.runbook_url, settings.runbook_secret, app.http, contract)


@step(blueprint, INCIDENT, Phase.ACTING)
async def run_tool(turn: Response, app: Services) -> None:
    settings, proposal = app.load(IncidentSettings), turn.work.data.proposal
    assert proposal
    tool, state = _tool(proposal, app), None
    # An earlier send is settled first: it may be the very reason why the target has changed.
    if not await turn.withdraw(TOOL, tool):
        return
    if not turn.work.has(TOOL, Watermark.SENT, Watermark.REFUSED):
        patience = min(MAX_WAIT + settings.verify_after, settings.review_period)
        if not await locks.acquire(turn, proposal.resource.lower(), flow.is_acting, patience):
            return
        if not (state := await turn.read(app.container_apps.state(proposal.resource), turn.first_retry, MAX_WAIT)):
            return
    policy = settings.policy.get(turn.work.data.app or "")
    request = proposal.model_dump(mode="json", include={"resource", "action", "assumes"})
    await turn.perform(
        TOOL,
        tool,
        request={"type": "runbook.requested", "data": request} if isinstance(proposal.action, Runbook) else request,
        allowed=partial(flow.may_act, policy=policy, state=state, period=settings.review_period),
        then=partial(flow.follow_tool, verify_after=settings.verify_after),
    )


@step(blueprint, INCIDENT, Phase.VERIFYING)
async def verify_remediation(turn: Response, app: Services) -> None:
    wait = app.load(IncidentSettings).verify_after
    if utcnow() < (due := turn.work.entered_at + wait):
        await turn.change(lambda work, _: work.rest(due))
        return
    if (proposal := turn.work.data.proposal) and isinstance(proposal.action, Scale | RollBack):
        applied = await turn.ask(app.container_apps.applied(proposal.resource))
        if applied is not True:
            await turn.change(partial(flow.follow_unapplied, answer=applied or None, due=due, pause=turn.first_retry))
            return
    # Only the second half of the wait counts: the first is the app's time to recover.
    found = await turn.ask(app.telemetry.is_well(turn.work.data.app or "", wait / 2))
    if isinstance(found, tuple):
        well, evidence = found[0], Evidence(address=await app.documents.put(turn.work.id, found[1]))
    else:
        well, evidence = False, Evidence(missing=found.cause)
    await turn.change(partial(flow.report, well=well, evidence=evidence))
