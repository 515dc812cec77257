"""Exact amounts in ISO 4217 currencies."""

from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import Annotated

from iso4217 import Currency as Iso4217
from pydantic import AfterValidator

LIMIT = Decimal(10**12)


@cache
def decimals(currency: str) -> int:
    try:
        places: int | None = Iso4217(currency).exponent
    except ValueError:
        places = None
    if places is None:
        raise ValueError(f"{currency[:20]!r} is not an ISO 4217 currency code, such as EUR")
    return places


def _currency(text: str) -> str:
    code = text.strip().upper()
    decimals(code)
    return code


Currency = Annotated[str, AfterValidator(_currency)]


def rounded(amount: Decimal, currency: str) -> Decimal:
    if not amount.is_finite() or amount.copy_abs() >= LIMIT:
        raise ValueError(f"must be a number below {LIMIT:,}")
    return amount.quantize(Decimal(1).scaleb(-decimals(currency)), ROUND_HALF_UP)


def exact(amount: Decimal, currency: str) -> Decimal:
    """The amount with its currency's decimals. It is never rounded."""
    if (scaled := rounded(amount, currency)) != amount:
        raise ValueError(f"{str(amount)[:40]} has more decimals than {currency} allows ({decimals(currency)})")
    return scaled
