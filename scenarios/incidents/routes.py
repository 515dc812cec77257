import json
from functools import partial
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response

from onceward.api import (
    IdempotencyKey,
    Listing,
    Routes,
    Summary,
    WorkId,
    accepted,
    admit,
    change_and_wake,
    claim,
    current_caller,
    operable,
    render,
)
from onceward.lowlevel import NotFound, Submission, Verb, digest, services, utcnow
from scenarios.incidents import flow
from scenarios.incidents.alerts import Alert, AlertmanagerGroup, AzureMonitorAlert
from scenarios.incidents.flow import incidents
from scenarios.incidents.settings import IncidentSettings

router = APIRouter(tags=["incidents"])
console = APIRouter()

Source = Literal["metrics", "logs"]


@router.post("/incidents", status_code=202, openapi_extra={"x-workflow": "incident"})
async def raise_incident(alert: Alert, key: IdempotencyKey, response: Response) -> Summary:
    current_caller.get().require(incidents.scenario, Verb.SUBMIT)
    policies = IncidentSettings.get().policy
    request = await claim(incidents.scenario, key, digest(alert.as_json()))
    return accepted(await admit(flow.admit(alert, policies, request)), response)


@router.post("/webhooks/alerts", status_code=202)
async def receive_alerts(body: AzureMonitorAlert | AlertmanagerGroup) -> Listing[Summary]:
    """Azure Monitor's common alert schema, or Alertmanager's. Neither signs, so both send an access token."""
    caller = current_caller.get()
    caller.require(incidents.scenario, Verb.SUBMIT)
    policies, admitted = IncidentSettings.get().policy, []
    for alert in body.firing():
        request = Submission(input_id=digest(alert.occurrence)[:32], by=caller.person, at=utcnow())
        admitted.append(Summary.of(await admit(flow.admit(alert, policies, request))))
    for alert in body.resolved():
        if record := await services().ledger.find(flow.id_of(alert, policies), incidents.record):
            await change_and_wake(record, partial(flow.withdraw, by=caller.person))
    return Listing(items=admitted)


@router.get("/incidents/{workId}/evidence/{source}", response_class=Response)
async def read_evidence(work_id: WorkId, source: Source) -> Response:
    evidence = (await operable(incidents, work_id, Verb.READ)).work.data.evidence.get(source)
    if evidence is None or evidence.address is None:
        raise NotFound(f"This incident has no {source}. {evidence.missing if evidence else ''}".strip())
    content = await services().documents.get(evidence.address)
    return Response(content, media_type="application/json", headers={"X-Content-Type-Options": "nosniff"})


@console.get("/work/{workId}/evidence/{source}")
async def evidence_page(work_id: WorkId, source: Source) -> Response:
    content = json.loads(bytes((await read_evidence(work_id, source)).body))
    return render("evidence", work_id=work_id, source=source, text=json.dumps(content, indent=2, ensure_ascii=False))


ROUTES = Routes(router, console=console, templates=Path(__file__).with_name("templates"))
