"""Calls to Tryton's REST API, and the way it writes values."""

import base64
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from onceward.http import Http, Reply, decided
from onceward.lowlevel import Json
from scenarios.invoices.settings import TrytonSettings

INVOICES = "account.invoice"


class TrytonApi:
    def __init__(self, settings: TrytonSettings, http: Http) -> None:
        self._settings, self._http = settings, http

    async def search(self, model: str, domain: list[Any], *fields: str) -> list[Json]:
        query = [("d", _encoded(domain)), *(("f", field) for field in ("id", *fields))]
        return list((await self.call("GET", model, statuses=[200], params=query)).json())

    async def call(self, method: str, path: str, statuses: Sequence[int] = (200, 400), **options: Any) -> Reply:
        settings = self._settings
        headers = {"Authorization": f"Bearer {settings.key.get_secret_value()}", "Accept": "application/json"}
        headers["X-Tryton-Context"] = _encoded({"company": settings.company})
        url = f"{settings.url}/rest/model/{path}"
        return await decided(self._http.call(method, url, telling=statuses, headers=headers, **options), *statuses)


def _encoded(value: object) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


def as_date(text: str) -> Json:
    return {"__class__": "date", **dict(zip(("year", "month", "day"), map(int, text.split("-")), strict=True))}


def as_decimal(amount: Decimal | str) -> Json:
    return {"__class__": "Decimal", "decimal": str(amount)}


def amount_in(value: Json) -> Decimal:
    return Decimal(value["decimal"])


def cause_of(reply: Reply) -> str:
    if reply.status == 403:  # it has no body; a wrong key gets 401
        return "Tryton forbids the posting: the journal's period is closed, or the key's user lacks the right."
    error = reply.json()
    return f"{error.get('message', '')} {error.get('description', '')}".strip()[:500]
