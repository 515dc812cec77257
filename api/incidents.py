from typing import Literal

from fastapi import APIRouter, Response

from api.context import IdempotencyKey, WorkId, admit, claim, current_caller, operable
from api.views import Listing, Summary, accepted
from onceward.domain.base import Json, digest
from onceward.domain.effects import Finding, Untraceable
from onceward.domain.incidents import flow
from onceward.domain.incidents.alerts import Alert, AlertmanagerGroup, AzureMonitorAlert
from onceward.domain.incidents.flow import INCIDENT
from onceward.domain.people import Verb
from onceward.domain.problems import NotFound
from onceward.domain.work import Request
from onceward.ledger.records import AnyWork, utcnow
from onceward.services import Services, services
from onceward.settings.incidents import IncidentSettings

router = APIRouter(tags=["incidents"])

Source = Literal["metrics", "logs"]


@router.post("/incidents", status_code=202)
async def raise_incident(alert: Alert, key: IdempotencyKey, response: Response) -> Summary:
    current_caller.get().require(INCIDENT.scenario, Verb.SUBMIT)
    policies = services().load(IncidentSettings).policy
    request = await claim(INCIDENT.scenario, key, digest(alert.as_json()))
    return accepted(await admit(flow.admit(alert, policies, request)), response)


@router.post("/webhooks/alerts", status_code=202)
async def receive_alerts(body: AzureMonitorAlert | AlertmanagerGroup) -> Listing[Summary]:
    """Azure Monitor's common alert schema, or Alertmanager's. Neither signs, so both send an access token."""
    caller = current_caller.get()
    caller.require(INCIDENT.scenario, Verb.SUBMIT)
    policies, admitted = services().load(IncidentSettings).policy, []
    for alert in body.firing():
        request = Request(input_id=digest(alert.occurrence)[:32], by=caller.person, at=utcnow())
        admitted.append(Summary.of(await admit(flow.admit(alert, policies, request))))
    return Listing(items=admitted)


@router.get("/incidents/{workId}/evidence/{source}", response_class=Response)
async def read_evidence(work_id: WorkId, source: Source) -> Response:
    evidence = (await operable(INCIDENT, work_id, Verb.READ)).work.data.evidence.get(source)
    if evidence is None or evidence.address is None:
        raise NotFound(f"This incident has no {source}. {evidence.missing if evidence else ''}".strip())
    content = await services().documents.get(evidence.address)
    return Response(content, media_type="application/json", headers={"X-Content-Type-Options": "nosniff"})


async def witness(app: Services, work: AnyWork, name: str, request: Json) -> Finding:
    is_runbook = "action" not in request
    return Untraceable() if is_runbook else await app.container_apps.tool.look_up(work.effects[name].key, request)
