import re
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response

from onceward import Model
from onceward.api import (
    IdempotencyKey,
    Reason,
    Routes,
    Summary,
    WorkId,
    accepted,
    admit,
    cancel,
    change_and_wake,
    claim,
    current_caller,
    current_engine,
    operable,
)
from onceward.lowlevel import (
    ID_PATTERN,
    AnyWork,
    Json,
    Message,
    Unanswered,
    Unavailable,
    Verb,
    admission,
    digest,
    dispatch,
    services,
    utcnow,
)
from scenarios.subscriptions import cycles
from scenarios.subscriptions.providers import stripe
from scenarios.subscriptions.settings import BillingSettings
from scenarios.subscriptions.subscription import Dispute, PaymentMethod, Plan, subscriptions

router = APIRouter(tags=["subscriptions"])
signed = APIRouter(tags=["webhooks"])

CYCLES_SHOWN = 120


class MethodChange(Model):
    payment_method: PaymentMethod


@router.post("/subscriptions", status_code=202)
async def subscribe(plan: Plan, key: IdempotencyKey, response: Response) -> Summary:
    current_caller.get().require(subscriptions.scenario, Verb.SUBMIT)
    subscriptions.require_settings()
    plan.require_interval(BillingSettings.get().shortest_interval)
    if (unmade := plan.unmade_choice(utcnow())) and not await _was_admitted(plan, key):
        raise unmade
    request = await claim(subscriptions.scenario, key, digest(plan.as_json()))
    return accepted(await admit(cycles.admit(plan, request)), response)


async def _was_admitted(plan: Plan, key: str) -> bool:
    """A repeat may come days after its anchor."""
    input_id = admission.input_id_of(subscriptions.scenario, current_caller.get().person.id, key)
    return await services().ledger.find(subscriptions.id(plan.customer, input_id), subscriptions.record) is not None


@router.post("/subscriptions/{workId}/cancel", status_code=202)
async def cancel_subscription(work_id: WorkId, response: Response, body: Reason | None = None) -> Summary:
    """No charge starts after this. One that has started is followed to its end and recorded."""
    await operable(subscriptions, work_id, Verb.READ)
    return await cancel(work_id, response, body)


@router.put("/subscriptions/{workId}/payment-method", status_code=202)
async def change_payment_method(work_id: WorkId, body: MethodChange, response: Response) -> Summary:
    """After a decline this starts a new attempt, and it revives a subscription that is past due."""
    record = await operable(subscriptions, work_id, Verb.SUBMIT)
    by = current_caller.get().person
    await change_and_wake(record, partial(cycles.change_method, method=body.payment_method, by=by))
    return accepted(record.work, response)


async def details(work: AnyWork) -> Json:
    """Cycles are newest first, and the first is the open one."""
    data = dict(work.data)
    current = data.pop("cycle")
    closed = await services().ledger.attachments(work.id, "cycle", limit=CYCLES_SHOWN) if data["paid"] else []
    shown = [current, *(cycle for cycle in closed if cycle["number"] < current["number"])]
    disputes = {dispute["cycleId"]: {"dispute": dispute} for dispute in data.get("disputes", {}).values()}
    return data | {"cycles": [cycle | disputes.get(cycle["id"], {}) for cycle in shown]}


@signed.post("/webhooks/stripe", status_code=204)
async def stripe_event(request: Request) -> None:
    """Needs `Stripe-Signature`. An event about anything but one of this app's payments is ignored."""
    event = stripe().event(await request.body(), request.headers.get("stripe-signature", ""))
    subject = event.get("data", {}).get("object", {})
    if event["type"].startswith("charge.dispute."):
        dispute = await _dispute_in(event)
        work_id, follow = dispute.cycle_id.partition(".")[0], partial(cycles.record_dispute, dispute=dispute)
    else:
        work_id, follow = str((subject.get("metadata") or {}).get("onceward_work")), partial(cycles.hear)
    if re.fullmatch(ID_PATTERN, work_id) and work_id.startswith(f"{subscriptions.name}-"):
        await services().inbox.receive(
            work_id,
            Message("stripe", event["id"], {"type": event["type"], "object": subject.get("id")}, follow),
            partial(services().ledger.find, work_id, subscriptions.record),
            partial(dispatch.wake, current_engine.get()),
        )


async def _dispute_in(event: Json) -> Dispute:
    """A dispute has no metadata of ours, so its payment is read."""
    subject = event["data"]["object"]
    try:
        cycle_id = subject.get("payment_intent") and await stripe().cycle_of(subject["payment_intent"])
    except Unanswered:
        raise Unavailable("Stripe could not be asked which payment this is. Send the event again.") from None
    facts = {"status": subject["status"], "reason": subject.get("reason"), "as_of": event.get("created", 0)}
    return Dispute(id=subject["id"], cycle_id=cycle_id or "", **facts)


ROUTES = Routes(router, signed, templates=Path(__file__).with_name("templates"), details={"subscription": details})
