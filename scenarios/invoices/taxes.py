"""How a line is taxed, by name, and which of the books' tax codes goes with each name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator

from scenarios.invoices.invoice import Line

UNSTATED, NONE, MIXED = "unstated", "none", "mixed"
_IN_WORDS = {
    UNSTATED: "an amount whose tax is not stated",
    NONE: "an amount with no tax",
    MIXED: "a tax that is none of the mapped rates",
}
_STANDARD = "S "
_CENTS, _SHARE = Decimal("0.02"), Decimal("0.0005")
"""By how much a tax may miss its rate, since suppliers round each item's."""


def treatment(category: str, rate: Decimal | None) -> str:
    """From a category of UNTDID 5305 and a percentage: `S 19`, or `E`."""
    return f"{category.upper()} {rate.normalize():f}" if rate else category.upper()


def _named(text: str) -> str:
    if text.lower() in _IN_WORDS:
        return text.lower()
    if found := re.fullmatch(r"([A-Za-z]{1,3}) ?([0-9]{1,3}(?:\.[0-9]+)?)? ?%?", text):
        return treatment(found[1], Decimal(found[2] or 0))
    raise ValueError(f"must be a category and rate such as `S 19` or `AE`, or one of {', '.join(_IN_WORDS)}")


Treatment = Annotated[str, AfterValidator(_named)]


def in_words(name: str) -> str:
    return f"{_IN_WORDS[name]} ({name})" if name in _IN_WORDS else f"the tax category {name}"


@dataclass(frozen=True)
class Taxes:
    codes: Mapping[str, str | int | None]
    """By treatment. None where the books need no code."""
    otherwise: str | None = None
    """The code for any other, once a person has approved."""

    def treatment_of(self, line: Line) -> str:
        """Where only the amount of tax is stated, it is the mapped standard rate that gives that amount."""
        if line.treatment or not line.tax:
            return line.treatment or (UNSTATED if line.tax is None else NONE)
        rates = {name: Decimal(name.removeprefix(_STANDARD)) for name in self.codes if name.startswith(_STANDARD)}
        misses = [(abs(line.amount * rate / 100 - line.tax), name) for name, rate in rates.items()]
        return min((each for each in misses if each[0] <= max(_CENTS, abs(line.amount) * _SHARE)), default=(0, MIXED))[
            1
        ]
