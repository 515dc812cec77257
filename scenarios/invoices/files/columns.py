"""Which column of a table, or member of a JSON object, holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from onceward.lowlevel import Invalid, fold

LONGEST_KEYWORD = 100
IGNORE = "ignore"
REQUIRED = ("supplier", "number", "issued", "currency", "payable")
FIELDS = (*REQUIRED, "due", "description", "type", "tax", "account", "order", "paid", "vat_id", "iban", "corrects")
OF_TABLES = ("line", "status", "outstanding")

_HEADINGS = {
    "supplier": ("suppliername vendor vendorname contactname creditor lieferant", "contact seller"),
    "number": (
        "invoicenumber invoiceno invoicenr invoicenum invoice# billnumber billno bill# rechnungsnummer",
        "documentnumber documentno invoice",
    ),
    "issued": ("invoicedate issuedate dateissued billdate rechnungsdatum", "documentdate date datum"),
    "currency": ("currencycode invoicecurrency ccy währung",),
    "payable": (
        "total invoicetotal grandtotal totalamount gross grossamount totalincltax totalinclvat brutto bruttobetrag",
        "amount invoiceamount amountdue betrag",
    ),
    "due": ("duedate datedue paymentdue fälligkeit",),
    "description": ("", "linedescription itemdescription beschreibung"),
    "type": ("documenttype doctype invoicetype transactiontype typecode kind",),
    "tax": ("taxtotal totaltax vattotal totalvat", "taxamount vatamount vat gst mwst"),
    "account": ("accountcode glaccount glcode expenseaccount nominalcode sachkonto",),
    "order": ("ordernumber ponumber purchaseorder po bestellnummer",),
    "paid": ("amountpaid invoiceamountpaid prepaid",),
    "vat_id": ("vatid vatno vatnumber suppliervatid suppliervatnumber ustid ustidnr",),
    "iban": ("bankaccount supplieriban supplierbankaccount",),
    "corrects": ("correctedinvoice originalinvoice originalinvoicenumber",),
    "line": ("lineamount linetotal linenet",),
    "status": (),
    "outstanding": ("invoiceamountdue balancedue amountoutstanding offenerbetrag",),
}
"""The usual headings. A column's own name beats the first group, which beats the second."""
_MEANINGS = {
    heading: (rank, name)
    for name, groups in _HEADINGS.items()
    for rank, headings in enumerate((name, *groups))
    for heading in headings.split()
}
_AMOUNTS = ("payable", "line", "tax", "paid", "outstanding")
_MAY_BE_NET = ("amount", "invoiceamount", "betrag")


def keyword(cell: str) -> str:
    """A cell, for comparing with words that are known. A long one is none of them, and can be slow to fold."""
    return fold(cell.strip()[:LONGEST_KEYWORD])


def _bare(heading: str) -> str:
    return re.sub(r"[^\w#]|_", "", keyword(heading))


def meaning(heading: str, mapping: Mapping[str, str]) -> tuple[int, str] | None:
    """How surely it names which column, with the surest lowest."""
    bare = _bare(heading)
    if mapped := next((name for given, name in mapping.items() if _bare(given) == bare), None):
        return None if mapped == IGNORE else (-1, mapped)
    return _MEANINGS.get(bare) or _MEANINGS.get(bare.replace("#", ""))


def is_a_total_by_name(heading: str) -> bool:
    return _bare(heading) not in ("payable", "amountdue")


def names_in(headings: Sequence[str], mapping: Mapping[str, str]) -> set[str]:
    """A column of lines can stand in for the total."""
    names = {found[1] for heading in set(headings) if (found := meaning(heading, mapping))}
    return names | ({"payable"} if "line" in names else set())


@dataclass(frozen=True)
class Header:
    row: int
    headings: Sequence[str]
    places: dict[str, int]
    """By name, the place of each column that is used."""
    payable_is_a_total: bool
    """It is the whole amount, and not what is left of it to pay."""

    @classmethod
    def of(cls, row: int, headings: Sequence[str], mapping: Mapping[str, str]) -> Header:
        meanings = {place: found for place, heading in enumerate(headings) if (found := meaning(heading, mapping))}
        places = {}
        for _, name in sorted(set(meanings.values()), reverse=True):
            surest = min(rank for rank, other in meanings.values() if other == name)
            places[name], *rivals = (place for place, found in meanings.items() if found == (surest, name))
            if rivals:
                shown = " and ".join(repr(headings[place].strip()) for place in (places[name], *rivals[:3]))
                raise Invalid(
                    f"Row {row} has more than one column named {name}, or meaning it: {shown}. Map one to it."
                )
        places |= _beside(places, {_bare(headings[place]): place for place, (rank, _) in meanings.items() if rank >= 0})
        heading = _bare(headings[places["payable"]]) if "payable" in places else ""
        if heading in _MAY_BE_NET and meanings[places["payable"]][0] > 0 and "tax" in places:
            shown = headings[places["payable"]].strip()
            raise Invalid(f"In row {row}, {shown!r} could be with or without the tax. Map it to payable, or to line.")
        return cls(row, headings, places, payable_is_a_total=is_a_total_by_name(heading))

    @cached_property
    def width(self) -> int:
        return max(place for place, heading in enumerate(self.headings, 1) if heading.strip())

    @cached_property
    def amounts(self) -> dict[int, str]:
        """By place, the name of each column that holds an amount."""
        return {place: name for name, place in self.places.items() if name in _AMOUNTS}

    @property
    def unused(self) -> list[str]:
        others = (heading for place, heading in enumerate(self.headings) if place not in self.places.values())
        return [heading.strip()[:LONGEST_KEYWORD] for heading in others if heading.strip()]


def _beside(places: Mapping[str, int], usual: Mapping[str, int]) -> dict[str, int]:
    """Columns that lose to a surer one, and still say more: each line's own tax, and what is left of a total."""
    found = {}
    line_tax = next((usual[each] for each in ("taxamount", "vatamount") if each in usual), None)
    if "line" in places and line_tax is not None and places["tax"] in usual.values():
        found["tax"] = line_tax
    if usual.get("amountdue", places.get("payable")) != places.get("payable"):
        found["outstanding"] = places.get("outstanding", usual["amountdue"])
    return found


def mapping_of(pairs: Sequence[str]) -> dict[str, str]:
    """From HEADING=NAME."""
    mapping = {}
    for heading, _, name in (pair.rpartition("=") for pair in pairs):
        if not heading.strip() or name.strip().lower() not in (*FIELDS, *OF_TABLES, IGNORE):
            names = ", ".join((*FIELDS, *OF_TABLES, IGNORE))
            raise Invalid(f"Map a column as HEADING=NAME, where NAME is one of {names}.", field="column")
        mapping[heading] = name.strip().lower()
    return mapping
