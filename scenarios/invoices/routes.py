"""The invoice starter, and the status of a batch."""

import asyncio
import hashlib
import io
import json
import re
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.datastructures import UploadFile

from onceward.api import IdempotencyKey, Routes, Summary, accepted, admit, claim, current_caller
from onceward.lowlevel import (
    AnyWork,
    Invalid,
    Json,
    NotFound,
    State,
    Submission,
    Verb,
    Work,
    address_of,
    digest,
    lists,
    services,
)
from scenarios.invoices import flow
from scenarios.invoices.batch import BatchData, batches
from scenarios.invoices.files.cells import DateOrder, DecimalMark, Spelling
from scenarios.invoices.files.columns import REQUIRED, mapping_of
from scenarios.invoices.files.fields import MAX_ROWS
from scenarios.invoices.files.reading import MAX_BYTES, Reading, Upload, read
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.invoice import Row
from scenarios.invoices.phases import BatchPhase, InvoicePhase

router = APIRouter(tags=["invoices"])

_FILE = {"type": "string", "format": "binary"}
_EXAMPLE = {"supplier": "Acme Ltd", "number": "A-1", "issued": "2027-01-02", "currency": "EUR", "payable": "120.00"}
_BODY = {
    "application/json": {"schema": {"type": ["object", "array"]}, "example": _EXAMPLE},
    "text/csv": {"schema": _FILE},
    "application/xml": {"schema": _FILE},
    "application/pdf": {"schema": _FILE},
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": {"schema": _FILE},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}},
}
_LARGE = 50_000
_READ_BY_0_2 = {*REQUIRED, "due", "description", "typeCode", "tax", "discrepancies"}


@router.post("/invoices", status_code=202, openapi_extra={"requestBody": {"required": True, "content": _BODY}})
async def submit_invoices(
    http: Request,
    response: Response,
    key: IdempotencyKey,
    date_order: Annotated[DateOrder | None, Query(alias="dateOrder")] = None,
    decimal_mark: Annotated[DecimalMark | None, Query(alias="decimalMark")] = None,
    column: Annotated[list[str] | None, Query(max_length=50, description="HEADING=NAME")] = None,
) -> Summary:
    """One JSON object or e-invoice is an invoice. A JSON list, a spreadsheet or several files are a batch."""
    current_caller.get().require(invoices.scenario, Verb.SUBMIT)
    spelling = Spelling(date_order=date_order, decimal_mark=decimal_mark, columns=mapping_of(column or []))
    invoices.require_settings()
    uploads = await _uploads(http)
    large = len(body := await http.body()) > _LARGE or b"PK\x03\x04" in body  # a small workbook can unpack to much
    reading = await asyncio.to_thread(read, uploads, spelling) if large else read(uploads, spelling)
    if not reading.rows:
        raise Invalid(str(reading.errors[0]), errors=[error.as_json() for error in reading.errors[:100]])
    if reading.single:
        request = await claim(invoices.scenario, key, *_fingerprints(reading.rows[0]))
        return accepted(await _admit_invoice(reading.source, reading.rows[0], request), response)
    contents = [hashlib.sha256(upload.data).hexdigest() for upload in uploads]
    request = await claim(batches.scenario, key, digest(contents, spelling.as_json()))
    return accepted(await _admit_batch(uploads, reading, request), response)


async def _uploads(http: Request) -> list[Upload]:
    body = await http.body()
    if not http.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return [Upload(None, body)]
    if not body.rstrip().endswith(b"--"):
        raise Invalid("This multipart upload breaks off before its closing boundary.")
    async with http.form(max_files=MAX_ROWS) as form:
        files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        if not files or len(files) < len(form.multi_items()):
            raise Invalid("Every part of a multipart upload must be a file, with a file name.")
        return [Upload((file.filename or "")[:255], await file.read()) for file in files]


def _fingerprints(row: Row) -> list[str]:
    """The second is the one under which 0.2.0, which read less, stored an idempotency key."""
    left_out = {"tax"} if row.invoice.prepaid else set()
    read_then = {name: value for name, value in row.invoice.as_json().items() if name in _READ_BY_0_2 - left_out}
    return [digest(row.invoice.as_json(), row.content), digest(read_then)]


async def _admit_invoice(source: bytes | None, row: Row, request: Submission) -> Work[InvoiceData]:
    documents = [source] if source else []
    address = address_of(invoices.id(*row.invoice.identity), source) if source else None
    work, again = flow.admit(InvoiceData.of(row, address), request)
    return await admit(work, again, documents)


async def _admit_batch(uploads: list[Upload], reading: Reading, request: Submission) -> Work[BatchData]:
    rows = b"".join(row.model_dump_json(exclude_defaults=True).encode() + b"\n" for row in reading.rows)
    errors = json.dumps([error.as_json() for error in reading.errors]).encode()
    work_id, documents = batches.id(request.input_id), [_archive(uploads), rows, errors]
    addresses = [address_of(work_id, content) for content in documents]
    unreadable = len({(error.file, error.row) for error in reading.errors})
    total = len(reading.rows) + unreadable
    data = BatchData(document=addresses[0], rows=addresses[1], errors=addresses[2], total=total, unreadable=unreadable)
    data.unused_columns = reading.unused[:100]
    title = (uploads[0].name if len(uploads) == 1 else None) or f"Batch of {total:,}"
    work = batches.new(work_id, title, data, BatchPhase.ADMITTING, request)
    batches.begin(work, request.at)
    return await admit(work, documents=documents)


def _archive(uploads: list[Upload]) -> bytes:
    if len(uploads) == 1:
        return uploads[0].data
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, upload in enumerate(uploads, 1):
            archive.writestr(zipfile.ZipInfo(f"{number}-{re.sub(r'[^\w.-]', '_', upload.name or '')}"), upload.data)
    return content.getvalue()


async def batch_details(work: AnyWork) -> Json:
    """Counts are live: an invoice that is approved after its batch was processed moves to `posted`."""
    app, data = services(), BatchData.model_validate(work.data)
    members = [member for member in await lists.members(app.ledger, work.id) if member.index < data.done]
    errors: list[Json] = []
    with suppress(NotFound):  # retention deletes the documents before it marks the record
        errors = json.loads(await app.documents.get(data.errors)) if data.unreadable and not work.purged else []
    if data.conflicts:
        errors += [error for part in await app.ledger.attachments(work.id, "conflicts") for error in part["errors"]]
    counts = Counter(member.state if member.state is State.ATTENTION else member.phase for member in members)
    counts.update(
        {
            InvoicePhase.POSTED: data.admitted - len(members),
            "duplicate": data.duplicates,
            "error": data.unreadable + data.conflicts,
            "queued": data.total - data.unreadable - data.done,
        }
    )
    return {
        "total": data.total,
        "counts": dict(+counts),
        "errors": errors,
        "unusedColumns": data.unused_columns,
        "held": [
            {"row": member.row, "workId": member.work_id, "state": member.state, "phase": member.phase}
            for member in members
            if member.state is not State.RUNNING
        ],
    }


ROUTES = Routes(
    router,
    templates=Path(__file__).with_name("templates"),
    details={"batch": batch_details},
    body_limits={"/invoices": MAX_BYTES},
)
