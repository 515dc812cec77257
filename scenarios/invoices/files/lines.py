"""Rows that are lines of one invoice."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial

from onceward.lowlevel import Json
from scenarios.invoices.files.cells import Spelling, read_amount
from scenarios.invoices.files.fields import Parsed
from scenarios.invoices.invoice import MAX_DESCRIPTION, MAX_LINES, RowError

type Cells = Mapping[str, str | Decimal]
type Read = Callable[[int, Cells, Sequence[Json]], Parsed]

_LONGEST_DESCRIPTION = 200
_OF_A_LINE = ("line", "tax", "description", "account")


class _BadCell(Exception):
    def __init__(self, row: int, column: str, cause: str) -> None:
        self.error = RowError(row=row, column=column, cause=cause)


def joined(lines: Sequence[tuple[int, Cells]], read: Read, has_a_total: bool, spelling: Spelling) -> Parsed:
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
    net, stated = sum(nets.values(), Decimal(0)), list(taxes.values())
    is_repeated = has_a_total and len(set(stated)) == 1 and totals.get(first_row) != net + sum(stated)
    tax = stated[0] if is_repeated else sum(stated, Decimal(0))
    own: Cells = {
        "description": "; ".join(filter(None, _distinct(lines, "description")))[:MAX_DESCRIPTION],
        "tax": tax if taxes else "",
        "account": accounts[0] if len(accounts) == 1 else "",
        "payable": shared.get("payable", "") if has_a_total else net + tax,
    }
    if is_repeated and len(stated) > 1:  # it is the invoice's, and each line takes its share
        taxes = {row: tax * amount / (net or 1) for row, amount in nets.items()}
    parts = [_line(cells, nets[row], taxes.get(row, Decimal(0)) if taxes else None) for row, cells in lines]
    parsed = read(first_row, {**shared, **own}, _few(parts, are_gross=totals.get(first_row) == net))
    if isinstance(parsed, list):
        return parsed
    total = parsed.invoice.total
    could_be_either = is_repeated and bool(tax) and total == net and len(stated) > 1 and len(set(nets.values())) == 1
    doubts = [
        (total not in (net, net + tax), f"Its lines add up to {net} and its tax to {tax}, not to {total}."),
        (could_be_either, f"The tax of {tax} could be each line's or the invoice's. It would be booked once."),
    ]
    parsed.invoice.discrepancies += [doubt for applies, doubt in doubts if applies]
    return parsed


def _line(cells: Cells, amount: Decimal, tax: Decimal | None) -> Json:
    account, description = _text(cells, "account"), _text(cells, "description")[:_LONGEST_DESCRIPTION]
    return {"amount": amount, "tax": tax, "account": account or None, "description": description or None}


def _few(lines: list[Json], *, are_gross: bool) -> list[Json]:
    """Too many become one for each account and rate."""
    for line in lines if are_gross else []:
        line["amount"] -= line["tax"] or 0
    if len(lines) <= MAX_LINES:
        return lines
    sums: dict[tuple[object, ...], Json] = {}
    for line in lines:
        percent = round(100 * (line["tax"] or 0) / (line["amount"] or 1))
        merged = sums.setdefault((line["account"], percent), line | {"amount": 0, "tax": None, "description": None})
        merged["amount"] += line["amount"]
        merged["tax"] = line["tax"] if merged["tax"] is None else merged["tax"] + line["tax"]
    return list(sums.values())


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
            if _text(shared, name).casefold().split() != _text(cells, name).casefold().split():
                raise _BadCell(row, name, f"differs from row {lines[0][0]}, which is a line of the same invoice")
    return shared


def _amounts(lines: Sequence[tuple[int, Cells]], name: str, *, currency: str, spelling: Spelling) -> dict[int, Decimal]:
    """By row, those that are given."""
    amounts = {}
    for row, cell in ((row, cells[name]) for row, cells in lines if _text(cells, name)):
        try:
            amounts[row] = cell if isinstance(cell, Decimal) else read_amount(cell, currency, spelling)
        except ValueError as error:
            raise _BadCell(row, name, str(error)) from None
    return amounts
