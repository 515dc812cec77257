"""Which invoices a correction takes the place of."""

from collections.abc import Container, Mapping
from datetime import date, timedelta

from onceward.lowlevel import fold
from scenarios.invoices.likeness import Likeness, number_forms

MISDATED_BY = timedelta(days=90)
"""How much later than its correction an original may be dated, since the date may be what was wrong."""


def originals(correction: Likeness, others: Mapping[str, Likeness], dead: Container[str]) -> list[str]:
    """The ids of the invoices that it names, and of their earlier corrections. The `dead` have ended unposted."""
    ours, chosen = correction.invoice, []
    candidates = {
        key: other
        for key, other in others.items()
        if correction.has_the_supplier_of(other) and other.invoice.is_credit == ours.is_credit
    }
    for number in ours.corrected_numbers:
        forms = number_forms(number)
        related = {key: each for key, each in candidates.items() if forms & each.numbers or _corrects(each, forms)}
        plain = {key: each for key, each in related.items() if not each.invoice.is_correction}
        named = _the_one_meant(plain, number, ours.issued, dead)
        since = date(plain[named[0]].invoice.issued.year, 1, 1) if named and len(plain) > len(named) else date.min
        chosen += named
        chosen += [
            key for key, each in related.items() if key not in plain and since <= each.invoice.issued <= ours.issued
        ]
    return list(dict.fromkeys(chosen))


def _corrects(other: Likeness, forms: set[str]) -> bool:
    return other.invoice.is_correction and bool(forms & other.references)


def _the_one_meant(plain: Mapping[str, Likeness], number: str, day: date, dead: Container[str]) -> list[str]:
    """Of those whose numbers look alike or were reused, the likeliest; and then any copies of it."""

    def likelihood(key: str) -> tuple[object, ...]:
        each = plain[key].invoice
        return (
            each.issued.year <= day.year,
            each.issued.year,
            key not in dead,
            fold(each.number) == fold(number),
            each.issued,
        )

    ranked = sorted((key for key in plain if plain[key].invoice.issued <= day + MISDATED_BY), key=likelihood)[::-1]
    if not ranked:
        return []
    best = plain[ranked[0]]
    return [
        key
        for key in ranked
        if plain[key].is_for_as_much_as(best) and plain[key].invoice.issued.year == best.invoice.issued.year
    ]
