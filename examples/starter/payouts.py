"""A payout: a person approves it, and the bank pays it once."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import Field

import bank
from bank import Bank, Payment
from onceward import Model, Name, Review, Run, Steps, Workflow


class Payout(Model):
    reference: Name
    amount: Annotated[Decimal, Field(gt=0, max_digits=12, decimal_places=2)]


payouts = Workflow("payout", Payout, key=lambda payout: payout.reference)


@payouts.approval(within=timedelta(days=3))
def review(payout: Payout) -> Review:
    return Review(people=2 if payout.amount > 1000 else 1, reasons=["Money leaves the company."])


@payouts.effect(needs=review, key_window=timedelta(hours=24), timeout=timedelta(seconds=10))
async def pay(payout: Payout, key: str, at: Bank) -> Payment:
    return await bank.pay(at, key, payout.as_json())


@pay.lookup
async def find_payment(payout: Payout, key: str, at: Bank) -> Payment | None:
    return await bank.find(at, key)


@payouts.orchestrator
def payout(run: Run) -> Steps[str]:
    yield from run.do(review)  # a rejection, an expiry or a withdrawal ends the work here
    yield from run.do(pay)
    return "paid"
