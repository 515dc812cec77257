"""Supplier invoices as Tryton writes them. A credit note is one whose quantities are negative."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from onceward import Refused
from onceward.lowlevel import Json
from scenarios.invoices.booking import Bill
from scenarios.invoices.books.tryton_api import TrytonApi, amount_in, as_date, as_decimal
from scenarios.invoices.settings import TrytonSettings


def request_for(bill: Bill, settings: TrytonSettings) -> Json:
    lines = [
        {
            "amount": str(line.amount),
            "tax": str(line.tax or 0),
            "taxId": line.tax_code,
            "account": line.account,
            "description": line.description or "",
        }
        for line in bill.lines
    ]
    return settings.model_dump(include={"company", "journal", "payable_account", "expense_account"}) | {
        "supplier": bill.supplier,
        "number": bill.number,
        "issued": bill.issued.isoformat(),
        "due": bill.due.isoformat(),
        "currency": bill.currency,
        "payable": str(bill.total),
        "isCredit": bill.is_credit,
        "lines": lines,
        "beside": list(bill.beside),
    }


def reversal_of(request: Json, number: str, day: date, beside: Sequence[str]) -> Json:
    lines = [line | {"description": f"Reverses {request['number']}"} for line in _lines(request)]
    days = dict.fromkeys(("issued", "due"), day.isoformat())
    own = {"number": number, "isCredit": not request.get("isCredit"), "lines": lines, "beside": list(beside)}
    return request | days | own


def total_of(request: Json) -> Decimal:
    return _sign(request) * Decimal(request["payable"])


def taxes_of(request: Json) -> dict[int, Decimal]:
    """By the tax's id, the amount that the supplier states."""
    amounts: dict[int, Decimal] = defaultdict(Decimal)
    for line in _lines(request):
        if line["taxId"]:
            amounts[line["taxId"]] += _sign(request) * Decimal(line["tax"])
    return amounts


async def fields_for(api: TrytonApi, key: str, request: Json) -> Json | Refused:
    codes = {line["account"] for line in _lines(request) if line["account"]}
    parties, currencies, accounts = await asyncio.gather(
        api.search("party.party", [["name", "=", request["supplier"]]], "addresses.invoice"),
        api.search("currency.currency", [["code", "=", request["currency"]]]),
        _account_ids(api, request["company"], codes),
    )
    if len(parties) != 1 or not parties[0]["addresses"] or not currencies:
        return Refused("Tryton needs exactly one party of this name, with an address, and the currency.")
    if unknown := codes - accounts.keys():
        return Refused(f"Tryton has no account with the code {min(unknown)}.")
    shared = {"company": request["company"], "currency": currencies[0]["id"]}

    def line_fields(line: Json) -> Json:
        # Where the settings give a stated tax no tax of Tryton's, it is part of the expense.
        price = Decimal(line["amount"]) + (0 if line["taxId"] else Decimal(line["tax"]))
        return shared | {
            "account": accounts.get(line["account"], request["expense_account"]),
            "description": line["description"],
            "quantity": _sign(request) * (-1 if price < 0 else 1),
            "unit_price": as_decimal(abs(price)),
            "taxes": [["add", [line["taxId"]]]] if line["taxId"] else [],
        }

    return shared | {
        "type": "in",
        "party": parties[0]["id"],
        "invoice_address": max(parties[0]["addresses"], key=lambda address: address["invoice"])["id"],
        "journal": request["journal"],
        "account": request["payable_account"],
        "reference": request["number"],
        "comment": key,
        "invoice_date": as_date(request["issued"]),
        "payment_term_date": as_date(request.get("due") or request["issued"]),
        "lines": [["create", list(map(line_fields, _lines(request)))]],
    }


def says_the_same(invoice: Json, request: Json) -> bool:
    pairs = [
        (amount_in(invoice["total_amount"]), total_of(request)),
        (invoice["currency"]["code"], request["currency"]),
        (invoice["invoice_date"], as_date(request["issued"])),
        (invoice["payment_term_date"], as_date(request.get("due") or request["issued"])),
        ([line["description"] or "" for line in invoice["lines"][:1]], [_lines(request)[0]["description"]]),
    ]
    return invoice["state"] != "cancelled" and all(theirs == ours for theirs, ours in pairs)


async def _account_ids(api: TrytonApi, company: int, codes: set[str]) -> dict[str, int]:
    domain = [["company", "=", company], ["code", "in", sorted(codes)]]
    return {each["code"]: each["id"] for each in await api.search("account.account", domain, "code")} if codes else {}


def _sign(request: Json) -> int:
    return -1 if request.get("isCredit") else 1


def _lines(request: Json) -> list[Json]:
    """A request that 0.2.0 froze has none."""
    whole = {"amount": request["payable"], "tax": "0", "taxId": None, "account": None}
    return list(request.get("lines") or [whole | {"description": request.get("description", "")}])
