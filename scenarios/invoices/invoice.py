"""An invoice, whichever format it came in."""

from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from onceward import Model, Name, Text
from onceward.lowlevel import fold, optional
from scenarios.shared.money import Currency, exact

MAX_DESCRIPTION = 500
"""Of one that is made up from lines."""
COMMERCIAL = "380"
CREDIT_NOTE = "381"
# UNTDID 1001, as EN 16931 divides it.
CREDIT_TYPES = frozenset(
    {"81", "83", "261", "262", "296", "308", CREDIT_NOTE, "396", "420", "458", "502", "503", "532"}
)
PAYABLE_TYPES = frozenset({"326", COMMERCIAL, "386", "389", "875", "876", "877"})


def _plausible(day: date) -> date:
    if not 1970 <= day.year <= 2199:
        raise ValueError(f"{day} is not between 1970 and 2199")
    return day


Day = Annotated[date, AfterValidator(_plausible)]


class Invoice(Model):
    supplier: Name
    number: Name
    issued: Day
    currency: Currency
    payable: Decimal
    due: Day | None = None
    description: Text | None = None
    type_code: str = Field(default=COMMERCIAL, pattern=r"^[0-9]{1,3}$")
    tax: Decimal | None = None
    """The tax inside `total`, where the document states it."""
    prepaid: Decimal = optional(Decimal(0))
    terms: Text | None = optional(None)
    """Of payment, in the document's words."""
    direct_debit: bool = optional(False)
    order: Name | None = optional(None)
    account: Name | None = optional(None)
    """The code of the expense account, where a spreadsheet gives one."""
    buyer: Name | None = optional(None)
    payee: Name | None = optional(None)
    """Who is to be paid, if that is not the supplier."""
    is_test: bool = optional(False)
    bank_accounts: Annotated[list[Name], Field(max_length=50)] = optional([])
    """Where the document asks to be paid."""
    discrepancies: list[str] = []
    """Totals of the document that don't add up."""

    @field_validator("payable", "tax", "prepaid")
    @classmethod
    def _exact(cls, amount: Decimal | None, info: ValidationInfo) -> Decimal | None:
        currency = info.data.get("currency")
        return exact(amount, currency) if currency and amount is not None else amount

    @property
    def total(self) -> Decimal:
        """With tax, and with whatever has been paid already."""
        return self.payable + self.prepaid

    @property
    def paid(self) -> Decimal | None:
        return self.prepaid or None

    @property
    def is_credit(self) -> bool:
        return self.type_code in CREDIT_TYPES or self.payable < 0

    @property
    def identity(self) -> tuple[str, str, str]:
        """A credit note may carry its invoice's number, and must not stand in that invoice's way."""
        return fold(self.number), fold(self.supplier), "credit" if self.is_credit else "invoice"


class Row(Model):
    """An invoice and its place in what was uploaded."""

    file: str | None = None
    row: int
    invoice: Invoice
    content: str | None = None
    """Of an e-invoice: its syntax, a colon, and a hash of all that it says, which is more than is read from it."""
    is_from_fields: bool = False
    """It came from a table or JSON. In rows that 0.2.0 stored, those are the ones without a tax."""


class RowError(Model):
    file: str | None = None
    row: int
    column: str | None = None
    cause: str

    def __str__(self) -> str:
        place = [self.file, f"row {self.row}" if self.row else None, self.column and f"column {self.column}"]
        return ": ".join(filter(None, [", ".join(filter(None, place)), self.cause]))
