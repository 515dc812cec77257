"""An invoice, whichever format it came in."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from onceward import Model, Name, Text
from onceward.lowlevel import fold, optional
from scenarios.shared.money import Currency, exact, rounded

MAX_DESCRIPTION = 500
"""Of one that is made up from lines."""
COMMERCIAL = "380"
CREDIT_NOTE = "381"
CORRECTION = "384"
PREPAYMENT = "386"
MAX_LINES = 100
MAX_CORRECTED = 10
# UNTDID 1001, as EN 16931 divides it.
CREDIT_TYPES = frozenset(
    {"81", "83", "261", "262", "296", "308", CREDIT_NOTE, "396", "420", "458", "502", "503", "532"}
)
PAYABLE_TYPES = frozenset({"326", COMMERCIAL, PREPAYMENT, "389", "875", "876", "877"})


def _plausible(day: date) -> date:
    if not 1970 <= day.year <= 2199:
        raise ValueError(f"{day} is not between 1970 and 2199")
    return day


Day = Annotated[date, AfterValidator(_plausible)]


def _compact(text: str) -> str:
    return re.sub(r"[\s.-]", "", text).upper() or text


Identifier = Annotated[Name, AfterValidator(_compact)]
"""A bank account or a VAT id, which people print in groups."""


class Line(Model):
    amount: Decimal
    """Without its tax, if that is stated."""
    tax: Decimal | None = None
    treatment: Name | None = None
    """Its category and rate of tax, such as `S 19`, where the document names them."""
    account: Name | None = None
    description: Text | None = None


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
    bank_accounts: Annotated[list[Identifier], Field(max_length=50)] = optional([])
    """Where the document asks to be paid."""
    vat_id: Identifier | None = optional(None)
    """The supplier's."""
    lines: Annotated[list[Line], Field(max_length=MAX_LINES)] = optional([])
    """An e-invoice's sum for each rate of tax, or a spreadsheet's rows."""
    corrects: Annotated[list[Name], Field(max_length=MAX_CORRECTED)] = optional([])
    """The numbers of the earlier invoices that it refers to."""
    discrepancies: list[str] = []
    """Totals of the document that don't add up."""

    @field_validator("payable", "tax", "prepaid")
    @classmethod
    def _exact(cls, amount: Decimal | None, info: ValidationInfo) -> Decimal | None:
        currency = info.data.get("currency")
        return exact(amount, currency) if currency and amount is not None else amount

    @field_validator("lines")
    @classmethod
    def _rounded(cls, lines: list[Line], info: ValidationInfo) -> list[Line]:
        currency: str = info.data.get("currency", "")
        for line in lines if currency else []:
            line.amount, line.tax = rounded(line.amount, currency), line.tax and rounded(line.tax, currency)
        return lines

    @property
    def total(self) -> Decimal:
        """With tax, and with whatever has been paid already."""
        return self.payable + self.prepaid

    @property
    def paid(self) -> Decimal | None:
        return self.prepaid or None

    @property
    def is_credit(self) -> bool:
        return self.type_code in CREDIT_TYPES or self.total < 0

    @property
    def is_correction(self) -> bool:
        """It takes the place of earlier invoices or, if it is negative, of earlier credit notes."""
        return self.type_code == CORRECTION

    @property
    def corrected_numbers(self) -> list[str]:
        return (self.corrects or [self.number]) if self.is_correction else []

    @property
    def identity(self) -> tuple[str, str, str]:
        """A credit note may carry its invoice's number, and must not stand in that invoice's way."""
        return fold(self.number), fold(self.supplier), "credit" if self.is_credit else "invoice"

    @property
    def distinction(self) -> tuple[int, str, str]:
        """What tells apart those of one `identity`: the year, the number's very characters, which correction it is."""
        return self.issued.year, self.number.casefold(), f"{self.issued} {self.total}" * self.is_correction

    def __str__(self) -> str:
        return f"{self.supplier} {self.number} of {self.issued}, for {self.total} {self.currency}"


class OwnFile(Model):
    """Where in the stored upload the file is that holds one invoice and nothing else."""

    offset: int
    length: int
    suffix: Literal["pdf", "xml"]


class Row(Model):
    """An invoice and its place in what was uploaded."""

    file: str | None = None
    row: int
    invoice: Invoice
    content: str | None = None
    """Of an e-invoice: its syntax, a colon, and a hash of all that it says, which is more than is read from it."""
    is_from_fields: bool = False
    """It came from a table or JSON. In rows that 0.2.0 stored, those are the ones without a tax."""
    own_file: OwnFile | None = None


class RowError(Model):
    file: str | None = None
    row: int
    column: str | None = None
    cause: str

    def __str__(self) -> str:
        place = [self.file, f"row {self.row}" if self.row else None, self.column and f"column {self.column}"]
        return ": ".join(filter(None, [", ".join(filter(None, place)), self.cause]))
