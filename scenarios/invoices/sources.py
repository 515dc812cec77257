"""The file that an invoice came in: reading it back, and attaching it to its bill."""

import re
from dataclasses import dataclass

from onceward import NotTaken, Refused
from onceward.lowlevel import Answer, Contract, Finding, Json, NotFound, services
from scenarios.invoices.books.accounting import Attachments
from scenarios.invoices.flow import InvoiceData
from scenarios.invoices.invoice import OwnFile


def file_name(data: InvoiceData, suffix: str) -> str:
    """It is safe in a path, a header and a file system."""
    return f"invoice-{re.sub(r'[^A-Za-z0-9]+', '-', data.invoice.number).strip('-')[:60]}".rstrip("-") + f".{suffix}"


async def content_of(document: str, own: OwnFile | None) -> bytes:
    return await services().documents.get(document, *((own.offset, own.length) if own else ()))


def request_to_attach(data: InvoiceData) -> Json:
    assert data.own_file
    bill = {"billId": data.bill_id, "isCredit": data.invoice.is_credit}
    return bill | {
        "name": file_name(data, data.own_file.suffix),
        "document": data.document,
        "part": data.own_file.as_json(),
    }


@dataclass(frozen=True)
class Attaching:
    """The journal's target. Its request says where the file is, and doesn't hold it."""

    attachments: Attachments

    @property
    def contract(self) -> Contract:
        return self.attachments.contract

    async def send(self, key: str, request: Json) -> Answer:
        try:
            content = await content_of(request["document"], OwnFile.model_validate(request["part"]))
        except NotFound as gone:
            return Refused(gone.detail)
        except Exception as error:
            return NotTaken(f"The file could not be read ({type(error).__name__}).")
        return await self.attachments.attach(request, content)

    async def look_up(self, key: str, request: Json) -> Finding:
        return await self.attachments.find(request)
