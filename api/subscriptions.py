from functools import partial

from fastapi import APIRouter, Response

from api.context import IdempotencyKey, WorkId, admit, change_and_wake, claim, current_caller, operable
from api.views import Reason, Summary, accepted
from onceward.domain.base import Json, Model, digest
from onceward.domain.billing import cycles
from onceward.domain.billing.payments import CHARGE
from onceward.domain.billing.subscription import SUBSCRIPTION, PaymentMethod, Plan
from onceward.domain.effects import Finding, Untraceable
from onceward.domain.people import Verb
from onceward.ledger.records import AnyWork
from onceward.services import Services, services
from onceward.settings.billing import BillingSettings, StripeSettings

router = APIRouter(tags=["subscriptions"])

CYCLES_SHOWN = 120


class MethodChange(Model):
    payment_method: PaymentMethod


@router.post("/subscriptions", status_code=202)
async def subscribe(plan: Plan, key: IdempotencyKey, response: Response) -> Summary:
    current_caller.get().require(SUBSCRIPTION.scenario, Verb.SUBMIT)
    app = services()
    app.load(StripeSettings)
    plan.require_interval(app.load(BillingSettings).shortest_interval)
    request = await claim(SUBSCRIPTION.scenario, key, digest(plan.as_json()))
    return accepted(await admit(cycles.admit(plan, request)), response)


@router.post("/subscriptions/{workId}/cancel", status_code=202)
async def cancel_subscription(work_id: WorkId, response: Response, body: Reason | None = None) -> Summary:
    """No charge starts after this. One that has started is followed to its end and recorded."""
    record = await operable(SUBSCRIPTION, work_id, Verb.SUBMIT)
    await change_and_wake(
        record, partial(cycles.cancel, by=current_caller.get().person, reason=body.reason if body else None)
    )
    return accepted(record.work, response)


@router.put("/subscriptions/{workId}/payment-method", status_code=202)
async def change_payment_method(work_id: WorkId, body: MethodChange, response: Response) -> Summary:
    """After a decline this starts a new attempt, and it revives a subscription that is past due."""
    record = await operable(SUBSCRIPTION, work_id, Verb.SUBMIT)
    by = current_caller.get().person
    await change_and_wake(record, partial(cycles.change_method, method=body.payment_method, by=by))
    return accepted(record.work, response)


async def details(work: AnyWork) -> Json:
    """Cycles are newest first, and the first is the open one."""
    data = dict(work.data)
    current = data.pop("cycle")
    closed = await services().ledger.attachments(work.id, "cycle", limit=CYCLES_SHOWN) if data["paid"] else []
    return data | {"cycles": [current, *(cycle for cycle in closed if cycle["number"] < current["number"])]}


async def witness(app: Services, _work: AnyWork, name: str, request: Json) -> Finding:
    return await app.stripe.find_payment(request["id"]) if name == CHARGE else Untraceable()
