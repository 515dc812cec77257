"""Dates and amounts as people write them. Whatever has two readings is refused."""

import re
import unicodedata
from datetime import date
from decimal import Decimal
from enum import StrEnum

from onceward import Model
from onceward.lowlevel import optional
from scenarios.shared.money import decimals


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class Spelling(Model):
    """What the sender knows about the file, which settles what would be ambiguous."""

    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    columns: dict[str, str] = optional({})
    """By heading, what a column holds."""


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = re.compile(r"[t ] ?\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?$")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d|(?<=\D)\d)\2(\d\d|(?<=\D)\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY_MONTH = re.compile(r"(?P<day>\d\d?)(st|nd|rd|th)?[-/. ]+(?P<month>[a-z]{3,9})[-/., ]+(?P<year>\d{4}|\d\d)")
_MONTH_DAY = re.compile(r"(?P<month>[a-z]{3,9})[-/. ]+(?P<day>\d\d?)(st|nd|rd|th)?[-/, ]+(?P<year>\d{4})")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")


def _shown(text: str) -> str:
    return repr(text[:40])


def _plain(text: str) -> str:
    if len(text) > 64:
        raise ValueError(f"{_shown(text)}… is too long")
    if any(unicodedata.category(character) == "No" for character in text):
        raise ValueError(f"{_shown(text)} has a raised digit or a fraction, such as a footnote mark")
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u2212", "-").split())


def read_date(text: str, spelling: Spelling) -> date:
    readings = set()
    for year, month, day in _date_readings(_WEEKDAY.sub("", _TIME.sub("", _plain(text).lower())), spelling):
        try:
            readings.add(date(year + 2000 if year < 100 else year, month, day))
        except ValueError:
            continue
    if not readings:
        raise ValueError(f"{_shown(text)} is not a date; write it as YYYY-MM-DD")
    if len(readings) > 1:
        either = " or ".join(map(str, sorted(readings)))
        raise ValueError(f"{_shown(text)} could be {either}; write it as YYYY-MM-DD, or give the date order")
    return readings.pop()


def _date_readings(text: str, spelling: Spelling) -> list[tuple[int, int, int]]:
    if found := _YEAR_FIRST.fullmatch(text):
        return [(int(found[1]), int(found[3]), int(found[4]))]
    if found := _DAY_MONTH.fullmatch(text) or _MONTH_DAY.fullmatch(text):
        months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(found["month"])]
        return [(int(found["year"]), month, int(found["day"])) for month in months]
    if not (found := _YEAR_LAST.fullmatch(text)):
        return []
    first, second, last = int(found[1]), int(found[3]), int(found[4])
    # No locale that separates with dots puts the month first, but some put a short year there.
    match spelling.date_order or (DateOrder.DMY if found[2] == "." and len(found[4]) == 4 else None):
        case DateOrder.DMY:
            return [(last, second, first)]
        case DateOrder.MDY:
            return [(last, first, second)]
        case None:
            year_first = [(first, second, last)] if len(found[4]) == len(found[1]) == 2 else []
            return [(last, second, first), *([] if found[2] == "." else [(last, first, second)]), *year_first]


_SYMBOLS = {
    "€": {"EUR"},
    "£": {"GBP", "EGP", "GIP"},
    "¥": {"JPY", "CNY"},
    "₹": {"INR"},
    "₩": {"KRW"},
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "TWD", "ARS", "CLP", "COP"},
}
_UNIT = re.compile(r"[A-Za-z]{3}|[€£¥₹₩$]")
_SIGNED = re.compile(r"\((?P<a>[^()]+)\)|-(?P<b>.+)|(?P<c>.+)-")


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{other} '\u2019])(\d\d(?P=by))*\d{{3}}((?P=by)\d{{3}})*"
    return re.compile(rf"(?P<whole>{grouped}|\d+|(?=[{mark}]))([{mark}](?P<part>\d+))?", re.ASCII)


_NUMBERS = {DecimalMark.POINT: _number_pattern(".", ","), DecimalMark.COMMA: _number_pattern(",", ".")}


def read_amount(text: str, currency: str, spelling: Spelling) -> Decimal:
    plain = _plain(text)
    if re.fullmatch(r"-?\d([.,]\d+)?[Ee][+-]\d+", plain):
        raise ValueError(f"{_shown(text)} may have been rounded by a spreadsheet; format the column as a number")
    for unit in _UNIT.findall(plain):
        if currency not in _SYMBOLS.get(unit, {unit.upper()}):
            raise ValueError(f"{_shown(text)} is not an amount in {currency}")
    if re.search(rf"\d\W*({_UNIT.pattern})\W*\d", plain):
        raise ValueError(f"{_shown(text)} is not an amount; write it like 1234.50")
    plain = _UNIT.sub("", plain, count=1).strip().removeprefix("+")
    negative = _SIGNED.fullmatch(plain)
    digits = (negative[negative.lastgroup or 0] if negative else plain).strip()
    readings = {
        Decimal(f"{re.sub(r'\D', '', found['whole']) or 0}.{found['part'] or 0}")
        for mark in ([spelling.decimal_mark] if spelling.decimal_mark else DecimalMark)
        if (found := _NUMBERS[mark].fullmatch(digits))
    }
    if not readings:
        raise ValueError(f"{_shown(text)} is not an amount; write it like 1234.50")
    if len(readings) > 1 and (decimals(currency) or "." in digits):
        either = " or ".join(f"{reading.normalize():f}" for reading in sorted(readings))
        raise ValueError(f"{_shown(text)} could be {either}; leave out thousands marks, or give the decimal mark")
    # Two readings are left only for the likes of 120,000 in a currency without decimals.
    return -max(readings) if negative else max(readings)
