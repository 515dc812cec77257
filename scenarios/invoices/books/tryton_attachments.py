"""Files on Tryton's invoices. Tryton would take a second, so one that is in doubt is looked for and never repeated."""

import base64
from datetime import timedelta

from onceward import Refused
from onceward.lowlevel import Absent, Answer, Contract, Finding, Json, Sent
from scenarios.invoices.books.tryton_api import INVOICES, TrytonApi, cause_of

_ATTACHMENTS = "ir.attachment"


class TrytonAttachments:
    max_bytes = 32 * 2**20

    def __init__(self, api: TrytonApi, timeout: timedelta) -> None:
        self._api = api
        self.contract = Contract(timeout, "In Tryton, open the invoice and look at its attachments.", looks_first=True)

    async def attach(self, request: Json, content: bytes) -> Answer:
        data = {"__class__": "bytes", "base64": base64.b64encode(content).decode()}
        fields = _place(request) | {"type": "data", "data": data}
        reply = await self._api.call("POST", _ATTACHMENTS, params={"f": "id"}, json=fields)
        return Sent({"id": str(reply.json()["id"])}) if reply.status == 200 else Refused(cause_of(reply))

    async def find(self, request: Json) -> Finding:
        found = await self._api.search(_ATTACHMENTS, [[name, "=", value] for name, value in _place(request).items()])
        return Sent({"id": str(found[0]["id"])}) if found else Absent()


def _place(request: Json) -> Json:
    return {"resource": f"{INVOICES},{request['billId']}", "name": request["name"]}
