"""When two invoices may be one, and when one corrects another."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property

lazy from confusable_homoglyphs.confusables import confusables_data

from onceward.lowlevel import fold
from scenarios.invoices.invoice import Invoice

_LEGAL_FORMS = re.compile(
    r"\b(ab|ag|and|as|bv|co|company|corp|corporation|gbr|gmbh|inc|incorporated|kg|limited|llc|llp|ltd|mbh|nv|ohg|oy"
    r"|plc|pty|sa|sarl|sas|se|spa|srl|the|ug|und)\b"
)
_AS_DIGITS = str.maketrans("oil", "011")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_NEARLY = 0.8


def _as_it_looks(text: str) -> str:
    """In lower case and without accents, with an ASCII character for each that looks like one."""
    if (text := fold(text)).isascii():
        return text

    def twin(character: str) -> str:
        others = (each["c"] for case in (character.upper(), character) for each in confusables_data.get(case, []))
        return character if character.isascii() else next(filter(str.isascii, others), character)

    bare = (each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))
    return "".join(map(twin, bare)).lower()


def number_forms(number: str) -> set[str]:
    """Zeros go before the punctuation, and after it: 2026-0042 is like 2026-42, and like 20260042."""
    text = _as_it_looks(number).translate(_AS_DIGITS)
    return {
        _NOT_ALPHANUMERIC.sub("", _LEADING_ZEROS.sub("", text)),
        _LEADING_ZEROS.sub("", _NOT_ALPHANUMERIC.sub("", text)),
    }


def name_form(name: str) -> str:
    text = _as_it_looks(name).replace(".", "")
    return (_NOT_ALPHANUMERIC.sub("", _LEGAL_FORMS.sub("", text)) or text).translate(_AS_DIGITS)


class Likeness:
    """An invoice, to be compared with others. `spellings` are the other names of its supplier."""

    def __init__(self, invoice: Invoice, spellings: Iterable[str] = ()) -> None:
        self.invoice = invoice
        self._names = set(map(name_form, {invoice.supplier, *spellings}))
        self._numbers = number_forms(invoice.number)
        self._corrected = {form for number in invoice.corrected_numbers for form in number_forms(number)}
        self._amount = f"{abs(invoice.total)} {invoice.currency}"

    @cached_property
    def marks(self) -> list[str]:
        """An invoice shares one of these with each that it is like, or corrects. What is never posted has none."""
        if self.invoice.is_test or not (self.invoice.total or self.invoice.is_correction):
            return []
        own = [f"number {form}" for form in self._numbers | self._corrected] + [f"{self.invoice.issued} {self._amount}"]
        marks = [f"{name}|{mark}" for name in self._names for mark in own]
        marks += [f"|{form} {self._amount}" for form in self._numbers]
        return sorted(f"{self.invoice.is_credit}|{mark}" for mark in marks)

    def resembles(self, other: Likeness) -> str | None:
        """In what, if it does."""
        ours, theirs = self.invoice, other.invoice
        same_amount, same_number = self._amount == other._amount, bool(self._numbers & other._numbers)
        if ours.is_credit != theirs.is_credit:
            return None
        if not self._names & other._names:
            ratio = max(SequenceMatcher(None, one, two).ratio() for one in self._names for two in other._names)
            alike = same_number and same_amount and ratio >= _NEARLY
            return "the same number and amount, from a supplier of nearly the same name" if alike else None
        if same_number and ours.number.casefold() == theirs.number.casefold():
            return "the same number"
        if same_number:
            return f"the number {theirs.number!a}, which looks like {ours.number!a}"
        if self._corrected & other._numbers:
            return "the number that this corrects"
        return "the same date and amount" if same_amount and ours.issued == theirs.issued else None

    def corrects(self, other: Likeness) -> bool:
        """Whether this refers to the other, or to what the other corrects, and is not the older of the two."""
        refers = bool(self._corrected & (other._numbers | other._corrected) and self._names & other._names)
        return refers and not other.invoice.is_credit and other.invoice.issued <= self.invoice.issued

    def originals(self, others: dict[str, Likeness]) -> list[str]:
        """The ids of those that it takes the place of. Of invoices that reuse a number, that is the latest."""
        found = {key: other for key, other in others.items() if self.corrects(other)}
        chosen = []
        for number in self.invoice.corrected_numbers:
            forms = number_forms(number)
            related = {key: each.invoice for key, each in found.items() if forms & (each._numbers | each._corrected)}
            plain = [
                (fold(each.number) == fold(number), each.issued, key)
                for key, each in related.items()
                if not each.is_correction
            ]
            _, since, original = max(plain, default=(False, None, None))
            chosen += [original] if original else []
            chosen += [
                key for key, each in related.items() if each.is_correction and each.issued >= (since or each.issued)
            ]
        return list(dict.fromkeys(chosen))
