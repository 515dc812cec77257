"""Reading and writing Xero's bills and credit notes one at a time, in calls that carry many."""

import itertools
import json
import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from onceward import Refused, Unknown
from onceward.lowlevel import Groups, Json, digest, fold
from scenarios.invoices.books.xero_api import XeroApi, errors_in, refusal
from scenarios.invoices.books.xero_documents import BILLS, CREDITS, Kind, carries

PAGE = 100
IN_A_CALL = 50
"""What Xero advises."""
_BODY_BYTES, _QUERY_BYTES = 3_000_000, 1700
"""It takes 3.5 MB, and a URL of about 2,000 characters."""
_EVERY_BILL = {"Statuses": "DRAFT,SUBMITTED,AUTHORISED,PAID,VOIDED,DELETED", "includeArchived": "true"}
_SAFE_IN_A_FILTER = re.compile(r"[\w ./-]+", re.ASCII)


@dataclass(frozen=True)
class _Write:
    document: Json
    key: str | None
    """That of a new draft. A change has the id of what it changes."""


class XeroLists:
    def __init__(self, api: XeroApi) -> None:
        self._api, room = api, (api.limiter.has_room, api.patience)
        self._writes = {
            (method, kind): Groups(partial(self._write_all, method, kind), IN_A_CALL, *room, _size, _BODY_BYTES)
            for method in ("PUT", "POST")
            for kind in (BILLS, CREDITS)
        }
        self._by_number = Groups(self._bills_numbered, PAGE - 1, *room, lambda n: len(quote(f"{n},")), _QUERY_BYTES)

    async def create(self, kind: Kind, draft: Json, key: str) -> Json | Refused:
        return await self._write("PUT", kind, _Write(draft, key))

    async def change(self, kind: Kind, change: Json) -> Json | Refused:
        return await self._write("POST", kind, _Write(change, None))

    async def numbered(self, kind: Kind, number: str) -> list[Json]:
        if kind is BILLS:
            # InvoiceNumbers is a comma-separated list, with no way to escape a comma.
            return await (self.bills({"searchTerm": number}) if "," in number else self._by_number(number))
        # Credit notes have only `where`, and no documented way to escape text in it.
        by_number = f' AND {CREDITS.number}=="{number}"' if _SAFE_IN_A_FILTER.fullmatch(number) else ""
        return await self._list(CREDITS, {"where": f'Type=="{CREDITS.type}"{by_number}'})

    async def by_id(self, bill_id: str) -> Json:
        """A bill, or else a credit note."""
        found = await self.bills({"IDs": bill_id})
        if found := found or await self._api.read(f"{CREDITS.plural}/{bill_id}", CREDITS.plural):
            return found[0]
        raise Unknown("Xero doesn't show the bill.")

    async def bills(self, query: dict[str, str]) -> list[Json]:
        return await self._list(BILLS, query | _EVERY_BILL)

    async def _bills_numbered(self, numbers: list[str]) -> list[list[Json]]:
        bills = await self.bills({"InvoiceNumbers": ",".join(dict.fromkeys(numbers))})
        found: dict[str, list[Json]] = {}
        for bill in bills:
            found.setdefault(fold(bill.get(BILLS.number, "")), []).append(bill)
        # Xero may match more loosely than `fold` does. What it found under another spelling could be anyone's.
        unclaimed = [bill for number in found.keys() - set(map(fold, numbers)) for bill in found[number]]
        return [found.get(fold(number), []) + unclaimed for number in numbers]

    async def _list(self, kind: Kind, query: dict[str, str]) -> list[Json]:
        bills: list[Json] = []
        for page in itertools.count(1):  # only a paged list has the lines
            bills += (found := await self._api.read(kind.plural, kind.plural, query | {"page": str(page)}))
            if len(found) < PAGE:
                break
        return [bill for bill in bills if bill["Type"] == kind.type]

    async def _write(self, method: str, kind: Kind, write: _Write) -> Json | Refused:
        try:
            return await self._writes[method, kind](write)
        except Refused as refused:
            return refused

    async def _write_all(self, method: str, kind: Kind, writes: list[_Write]) -> list[Json | Refused]:
        keys = [write.key for write in writes if write.key]
        key = digest(*keys) if len(keys) > 1 else next(iter(keys), None)
        body = {kind.plural: [write.document for write in writes]}
        reply = await self._api.call(method, kind.plural, {"summarizeErrors": "false"}, key, json=body)
        if reply.status != 200:
            return await self._without_the_culprits(method, kind, writes, refusal(reply))
        answered = list(zip(writes, reply.json()[kind.plural], strict=True))
        if len(writes) > 1 and not all(_has_failed(each) or _is_of(each, write, kind) for write, each in answered):
            raise Unknown("Xero's reply is not in the order of the request.")
        return [Refused(errors_in([each])) if _has_failed(each) else each for _, each in answered]

    async def _without_the_culprits(
        self, method: str, kind: Kind, writes: list[_Write], failure: Refused | Unknown
    ) -> list[Json | Refused]:
        """A currency that Xero doesn't know spoils the whole call. Halving would take two calls for each such bill."""
        others = [write for write in writes if f'"{write.document.get("CurrencyCode")}"' not in failure.cause]
        if isinstance(failure, Unknown) or len(others) == len(writes):
            raise failure
        answers = iter(await self._write_all(method, kind, others) if others else [])
        return [next(answers) if write in others else failure for write in writes]


def _size(write: _Write) -> int:
    return len(json.dumps(write.document))


def _has_failed(answer: Json) -> bool:
    return bool(answer.get("HasErrors") or answer.get("ValidationErrors"))


def _is_of(answer: Json, write: _Write, kind: Kind) -> bool:
    return carries(answer, f"{write.key}]") if write.key else bool(answer[kind.id] == write.document[kind.id])
