from datetime import timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from onceward import Interrupted, Model, Name, Refused, Review, Run, Steps, Workflow
from providers import Payment, Providers, ask, tell


class Refund(Model):
    order: Name
    amount: Annotated[Decimal, Field(gt=0, max_digits=12, decimal_places=2)]


refunds = Workflow("refund", Refund, key=lambda refund: refund.order, deadline=timedelta(days=7))


@refunds.approval(within=timedelta(days=3))
def review(refund: Refund) -> Review:
    return Review(people=2 if refund.amount > 1000 else 1, reasons=["Money leaves the company."])


@refunds.effect(needs=review, key_window=timedelta(hours=24))
async def pay(refund: Refund, key: str, at: Providers) -> Payment:
    return Payment.model_validate(await tell(at, f"{at.bank_url}/payments", key, refund.as_json()))


@pay.lookup
async def find_payment(refund: Refund, key: str, at: Providers) -> Payment | None:
    found = await ask(at, f"{at.bank_url}/payments", key)
    return Payment.model_validate(found) if found else None


@refunds.effect(needs=review)  # the shop promises nothing, so a lost reply stops for a person
async def credit(refund: Refund, key: str, at: Providers) -> None:
    await tell(at, f"{at.shop_url}/credits", key, refund.as_json())


@refunds.effect(needs=review, fenced=True)  # the bank reverses a payment once, however often it is asked
async def take_back(refund: Refund, key: str, at: Providers, payment: Annotated[Payment, pay]) -> None:
    await tell(at, f"{at.bank_url}/payments/{payment.id}/reversal", key, {})


@refunds.orchestrator
def refund(run: Run) -> Steps[str]:
    yield from run.do(review)  # a rejection, an expiry or a withdrawal ends the work here
    yield from run.do(pay)
    try:
        yield from run.do(credit)
    except Refused, Interrupted:  # a proved refusal, or the deadline or a cancel with no credit sent
        yield from run.do(take_back)
        return run.failed("reversed")
    return "refunded"
