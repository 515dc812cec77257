"""A subscription's record: its plan, its open cycle and that cycle's attempts."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from onceward import Model
from onceward.lowlevel import Invalid, StateMachine, Verb, Work, optional
from scenarios.shared.money import Currency, decimals, exact
from scenarios.subscriptions.schedule import INTERVAL, Schedule
from scenarios.subscriptions.settings import BillingSettings, StripeSettings

PaymentMethod = Annotated[str, Field(pattern=r"^(pm|card|src)_[A-Za-z0-9_]{1,200}$", examples=["pm_card_visa"])]

# Stripe counts in hundredths, but for these. ISK and UGX have no decimals in ISO 4217, and hundredths at Stripe.
_WHOLE = {"BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"}
_THOUSANDTHS = {"BHD", "JOD", "KWD", "OMR", "TND"}


def _scale(currency: str) -> int:
    return 1 if currency in _WHOLE else 1000 if currency in _THOUSANDTHS else 100


def from_minor_units(units: int, currency: str) -> Decimal:
    amount = Decimal(units) / _scale(currency)
    return round(amount, max(decimals(currency), -int(amount.as_tuple().exponent)))


class Plan(Model):
    customer: Annotated[str, Field(pattern=r"^cus_[A-Za-z0-9_]{1,200}$", examples=["cus_example"])]
    payment_method: PaymentMethod
    amount: Annotated[Decimal, Field(gt=0, examples=["19.99"])]
    currency: Currency
    interval: Annotated[str, Field(pattern=INTERVAL, description="day, week, month, year, or such as P3M")]
    anchor: Annotated[date, Field(ge=date(1970, 1, 1), lt=date(2200, 1, 1))]
    cycles: Annotated[int | None, Field(ge=1, le=10**6, description="Ends after this many payments")] = None
    time_zone: Annotated[ZoneInfo | None, Field(description="Whose midnight cycles fall due at. Default: UTC")] = (
        optional(None)
    )
    running_period: Annotated[
        Literal["charge", "skip"] | None, Field(description="What to do with a period that began before today")
    ] = optional(None)

    @model_validator(mode="after")
    def _chargeable(self) -> Self:
        self.amount = exact(self.amount, self.currency)
        if self.amount != round(self.amount, 0 if self.currency in _WHOLE else 2):
            raise ValueError(f"the amount has more decimals than Stripe charges in {self.currency}")
        if self.minor_units >= 10**12:
            raise ValueError("the amount has more than the twelve digits that Stripe takes")
        return self

    def require_interval(self, shortest: timedelta) -> None:
        if self.schedule.length < shortest:
            raise Invalid(f"The interval must be at least {shortest}.", field="interval")

    def first_cycle(self, now: datetime) -> int:
        return max(0, self.schedule.current(now)) if self.running_period == "charge" else self.schedule.first(now)

    def unmade_choice(self, now: datetime) -> Invalid | None:
        """Whether the customer owes a period that began before today is not for us to guess."""
        schedule, running = self.schedule, self.schedule.current(now)
        if self.running_period or running < 0 or running == schedule.first(now):
            return None
        began, ends = (schedule.day_of(schedule.due(number)) for number in (running, running + 1))
        return Invalid(
            f"The period from {began} to {ends} is already running, since today is {schedule.day_of(now)} in"
            f' {schedule.zone}. Set runningPeriod to "charge" to charge it in full now, or to "skip" to charge nothing'
            f" until {ends}. If the customer's date differs, give their timeZone.",
            field="runningPeriod",
        )

    @property
    def minor_units(self) -> int:
        return int(self.amount * _scale(self.currency))

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.anchor, self.interval, self.time_zone or UTC)


class Payment(StrEnum):
    NOT_CHARGED = "NotCharged"
    UNKNOWN = "Unknown"
    PENDING = "Pending"
    DECLINED = "Declined"
    PAID = "Paid"


class Intent(Model):
    """The provider's word on one payment, at one moment."""

    id: str
    state: Payment
    closed: bool = False
    """Cancelled at the provider, so that it can never succeed."""
    received: int = 0
    currency: str = ""
    charge: str | None = None
    cause: str | None = None
    cycle_id: str | None = optional(None)
    """From its metadata, if this app made it."""


class Attempt(Model):
    number: int
    payment_method: str
    started_at: datetime
    payment: Payment = Payment.NOT_CHARGED
    key: str | None = None
    intent: str | None = None
    closed: bool = False
    cause: str | None = None
    reminded: bool = False
    refused: bool = False
    """The provider would not take the request at all, which is not the customer's doing."""


class Receipt(Model):
    charge: str
    amount: Decimal
    currency: str
    at: datetime


class Cycle(Model):
    id: str
    number: int
    key: str
    """Bound to the amount and currency, and on each of the cycle's payments at the provider."""
    due: datetime
    grace_until: datetime | None = None
    attempts: list[Attempt] = []
    receipt: Receipt | None = None

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]


class Dispute(Model):
    """The customer's bank has taken a payment back, or may. A returned debit comes as one too."""

    id: str
    cycle_id: str
    status: str
    reason: str | None = None
    as_of: int = 0
    """When Stripe made the event that says so."""


class SubscriptionData(Model):
    plan: Plan
    cycle: Cycle
    paid: int = 0
    cancelled_at: datetime | None = None
    disputes: dict[str, Dispute] = optional({})


type Subscription = Work[SubscriptionData]

subscriptions = StateMachine(
    "subscription",
    SubscriptionData,
    settings=[StripeSettings, BillingSettings],
    routes="scenarios.subscriptions.routes",
    cancelled_by=[Verb.SUBMIT, Verb.OPERATE],
)
