"""Rows that are lines of one invoice."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial

from scenarios.invoices.files.cells import Spelling, read_amount
from scenarios.invoices.files.fields import Parsed
from scenarios.invoices.invoice import MAX_DESCRIPTION, RowError

type Cells = Mapping[str, str | Decimal]

_OF_A_LINE = ("line", "tax", "description", "account")


class _BadCell(Exception):
    def __init__(self, row: int, column: str, cause: str) -> None:
        self.error = RowError(row=row, column=column, cause=cause)


def joined(
    lines: Sequence[tuple[int, Cells]], read: Callable[[int, Cells], Parsed], has_a_total: bool, spelling: Spelling
) -> Parsed:
    """Without a total, the lines are taken to be net, and each tax to be its line's."""
    first_row, accounts = lines[0][0], _distinct(lines, "account")
    try:
        shared = _shared(lines)
        amounts = partial(_amounts, currency=str(shared.get("currency", "")).strip().upper(), spelling=spelling)
        nets, taxes, totals = amounts(lines, "line"), amounts(lines, "tax"), amounts([(first_row, shared)], "payable")
        for row in (row for row, cells in lines if not _text(cells, "line")):
            raise _BadCell(row, "line", "is missing")
    except _BadCell as bad:
        return [bad.error]
    net = sum(nets, Decimal(0))
    is_repeated = has_a_total and len(set(taxes)) == 1 and totals != [net + sum(taxes)]
    tax = taxes[0] if is_repeated else sum(taxes, Decimal(0))
    own: Cells = {
        "description": "; ".join(filter(None, _distinct(lines, "description")))[:MAX_DESCRIPTION],
        "tax": tax if taxes else "",
        "account": accounts[0] if len(accounts) == 1 else "",
        "payable": shared.get("payable", "") if has_a_total else net + tax,
    }
    parsed = read(first_row, {**shared, **own})
    if isinstance(parsed, list):
        return parsed
    total = parsed.invoice.total
    could_be_either = is_repeated and bool(tax) and total == net and len(taxes) > 1 and len(set(nets)) == 1
    doubts = [
        (total not in (net, net + tax), f"Its lines add up to {net} and its tax to {tax}, not to {total}."),
        (len(accounts) > 1, "Its lines have different accounts, and it would be booked whole to the usual one."),
        (could_be_either, f"The tax of {tax} could be each line's or the invoice's. It would be booked once."),
    ]
    parsed.invoice.discrepancies += [doubt for applies, doubt in doubts if applies]
    return parsed


def _text(cells: Cells, name: str) -> str:
    return str(cells.get(name, "")).strip()


def _distinct(lines: Sequence[tuple[int, Cells]], name: str) -> list[str]:
    return list(dict.fromkeys(_text(cells, name) for _, cells in lines))


def _shared(lines: Sequence[tuple[int, Cells]]) -> dict[str, str | Decimal]:
    """What belongs to the invoice may be given once, or alike in each row."""
    shared: dict[str, str | Decimal] = {}
    for row, cells in lines:
        for name in (name for name in cells if name not in _OF_A_LINE and _text(cells, name)):
            shared.setdefault(name, cells[name])
            if _text(shared, name).casefold() != _text(cells, name).casefold():
                raise _BadCell(row, name, f"differs from row {lines[0][0]}, which is a line of the same invoice")
    return shared


def _amounts(lines: Sequence[tuple[int, Cells]], name: str, *, currency: str, spelling: Spelling) -> list[Decimal]:
    amounts = []
    for row, cell in ((row, cells[name]) for row, cells in lines if _text(cells, name)):
        try:
            amounts.append(cell if isinstance(cell, Decimal) else read_amount(cell, currency, spelling))
        except ValueError as error:
            raise _BadCell(row, name, str(error)) from None
    return amounts
