"""When two invoices may be one, and when one refers to another."""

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
    text = _as_it_looks(number)
    return {
        form.translate(_AS_DIGITS)
        for each in (text, text.translate(_AS_DIGITS))  # SI0042 is like SI42, and O042 like 42
        for form in (
            _NOT_ALPHANUMERIC.sub("", _LEADING_ZEROS.sub("", each)),
            _LEADING_ZEROS.sub("", _NOT_ALPHANUMERIC.sub("", each)),
        )
    }


def name_form(name: str) -> str:
    text = _as_it_looks(name).replace(".", "")
    return (_NOT_ALPHANUMERIC.sub("", _LEGAL_FORMS.sub("", text)) or text).translate(_AS_DIGITS)


class Likeness:
    """An invoice, to be compared with others. `spellings` are the other names of its supplier."""

    def __init__(self, invoice: Invoice, spellings: Iterable[str] = ()) -> None:
        self.invoice = invoice
        self._names = set(map(name_form, {invoice.supplier, *spellings}))
        self.numbers = number_forms(invoice.number)
        self.references = {*number_forms(number) for number in invoice.corrected_numbers or invoice.corrects}
        self._amount = f"{abs(invoice.total)} {invoice.currency}"

    @cached_property
    def marks(self) -> list[str]:
        """An invoice shares one of these with each that it is like, or refers to. What is never posted has none."""
        if self.invoice.is_test or not (self.invoice.total or self.invoice.is_correction):
            return []
        own = [f"number {form}" for form in self.numbers | self.references] + [f"{self.invoice.issued} {self._amount}"]
        marks = [f"{name}|{mark}" for name in self._names for mark in own]
        return sorted(marks + [f"|{form} {self._amount}" for form in self.numbers])

    def has_the_supplier_of(self, other: Likeness) -> bool:
        return bool(self._names & other._names)

    def refers_to(self, other: Likeness) -> bool:
        return bool(self.references & other.numbers) and self.has_the_supplier_of(other)

    def is_for_as_much_as(self, other: Likeness) -> bool:
        return self._amount == other._amount

    def credits_in_full(self, original: Likeness) -> bool:
        """A credit note that names a number which a correction has kept is of that number's first version."""
        if not self.invoice.is_credit or original.invoice.is_credit or original.refers_to(original):
            return False
        is_later = self.invoice.issued >= original.invoice.issued
        return is_later and self.refers_to(original) and self.is_for_as_much_as(original)

    def resembles(self, other: Likeness) -> str | None:
        """In what, if it does."""
        ours, theirs = self.invoice, other.invoice
        same_amount, same_number = self.is_for_as_much_as(other), bool(self.numbers & other.numbers)
        if ours.is_credit != theirs.is_credit:
            return None
        if not self.has_the_supplier_of(other):
            ratio = max(SequenceMatcher(None, one, two).ratio() for one in self._names for two in other._names)
            alike = same_number and same_amount and ratio >= _NEARLY
            return "the same number and amount, from a supplier of nearly the same name" if alike else None
        if same_number and ours.number.casefold() == theirs.number.casefold():
            return "the same number"
        if same_number:
            return f"the number {theirs.number!a}, which looks like {ours.number!a}"
        return "the same date and amount" if same_amount and ours.issued == theirs.issued else None
