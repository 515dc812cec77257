"""Files on Xero's bills. One of a name takes the place of any other of that name, so a repeat does no harm."""

from datetime import timedelta

from onceward.lowlevel import Absent, Answer, Contract, Finding, Json, Sent
from scenarios.invoices.books.xero_api import XeroApi, refusal
from scenarios.invoices.books.xero_documents import BILLS, CREDITS

_ATTACHMENTS = "Attachments"


class XeroAttachments:
    max_bytes = 10_000_000

    def __init__(self, api: XeroApi, timeout: timedelta) -> None:
        self._api = api
        self.contract = Contract(timeout, "In Xero, open the bill and look at its files.", fenced=True)

    async def attach(self, request: Json, content: bytes) -> Answer:
        reply = await self._api.call("PUT", f"{_path(request)}/{request['name']}", {}, data=content)
        return _receipt(reply.json()[_ATTACHMENTS][0]) if reply.status == 200 else refusal(reply)

    async def find(self, request: Json) -> Finding:
        files = await self._api.read(_path(request), _ATTACHMENTS)
        return next((_receipt(file) for file in files if file["FileName"] == request["name"]), Absent())


def _path(request: Json) -> str:
    return f"{(CREDITS if request['isCredit'] else BILLS).plural}/{request['billId']}/{_ATTACHMENTS}"


def _receipt(file: Json) -> Sent:
    return Sent({"id": file["AttachmentID"]})
