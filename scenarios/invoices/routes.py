"""The invoice starter, and what people can do with an invoice."""

import asyncio
import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.datastructures import UploadFile

from onceward.api import (
    IdempotencyKey,
    Routes,
    Summary,
    WorkId,
    accepted,
    admit,
    claim,
    current_caller,
    current_engine,
    operable,
)
from onceward.lowlevel import Invalid, NotFound, Submission, Unavailable, Verb, Work, address_of, digest, dispatch
from scenarios.invoices import backfill, sources
from scenarios.invoices.admitting import Arrival, reconsider
from scenarios.invoices.batch import BatchData, batches
from scenarios.invoices.batch_status import batch_details
from scenarios.invoices.files.archive import archive, suffix_of
from scenarios.invoices.files.cells import DateOrder, DecimalMark, Spelling
from scenarios.invoices.files.columns import REQUIRED, mapping_of
from scenarios.invoices.files.fields import MAX_ROWS
from scenarios.invoices.files.reading import MAX_BYTES, Reading, Upload, read
from scenarios.invoices.flow import InvoiceData, invoices
from scenarios.invoices.invoice import Row
from scenarios.invoices.phases import BatchPhase
from scenarios.invoices.screening import screen

console = APIRouter()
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
_NEVER_RUN = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cache-Control": "no-store",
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
        return accepted(await _admit_invoice(reading, request), response)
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
    invoice, left_out = row.invoice.as_json(), {"tax"} if row.invoice.prepaid else set()
    read_then = {name: value for name, value in invoice.items() if name in _READ_BY_0_2 - left_out}
    could_be_sent_then = row.content or read_then == invoice
    return [digest(invoice, row.content), *([digest(read_then)] if could_be_sent_then else [])]


async def _require_the_backfill() -> None:
    if not await backfill.has_caught_up():
        raise Unavailable("The invoices of an earlier release are still being indexed. Send the same request again.")


async def _admit_invoice(reading: Reading, request: Submission) -> Work[InvoiceData]:
    await _require_the_backfill()
    documents = [archive(list(reading.own_files.values()), reading)] if reading.own_files else []
    arrival = Arrival(
        reading.rows[0], request, lambda work_id: address_of(work_id, documents[0]) if documents else None
    )
    (found,) = await screen([arrival.to_screen])
    return await arrival.admit(found, partial(admit, documents=documents))


async def _admit_batch(uploads: list[Upload], reading: Reading, request: Submission) -> Work[BatchData]:
    upload = archive(uploads, reading)
    rows = b"".join(row.model_dump_json(exclude_defaults=True).encode() + b"\n" for row in reading.rows)
    errors = json.dumps([error.as_json() for error in reading.errors]).encode()
    work_id, documents = batches.id(request.input_id), [upload, rows, errors]
    addresses = [address_of(work_id, content) for content in documents]
    unreadable = len({(error.file, error.row) for error in reading.errors})
    total = len(reading.rows) + unreadable
    data = BatchData(document=addresses[0], rows=addresses[1], errors=addresses[2], total=total, unreadable=unreadable)
    data.unused_columns = reading.unused[:100]
    title = (uploads[0].name if len(uploads) == 1 else None) or f"Batch of {total:,}"
    work = batches.new(work_id, title, data, BatchPhase.ADMITTING, request)
    batches.begin(work, request.at)
    return await admit(work, documents=documents)


@router.post("/invoices/{workId}/review", status_code=202)
async def review_again(work_id: WorkId, response: Response, key: IdempotencyKey) -> Summary:
    """For an invoice that was rejected by mistake, or has otherwise ended unposted. You then can't approve it."""
    record = await operable(invoices, work_id, Verb.SUBMIT)
    request = await claim(invoices.scenario, key, digest("review", work_id))
    await _require_the_backfill()
    (found,) = await screen([(work_id, record.work.data.invoice)])
    await record.change(partial(reconsider, request=request, found=found))
    if record.work.input_id == request.input_id:
        await dispatch.start(current_engine.get(), record.work)
    return accepted(record.work, response)


@router.get("/invoices/{workId}/source", response_class=Response)
@console.get("/invoices/{workId}/source")
async def download_source(work_id: WorkId) -> Response:
    """The invoice's own file or, for a row of a spreadsheet, the upload."""
    data = (await operable(invoices, work_id, Verb.READ)).work.data
    if not data.document:
        raise NotFound("This invoice did not come in a file.")
    content = await sources.content_of(data.document, data.own_file)
    name = sources.file_name(data, data.own_file.suffix if data.own_file else suffix_of(content))
    headers = _NEVER_RUN | {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)


ROUTES = Routes(
    router,
    console=console,
    templates=Path(__file__).with_name("templates"),
    details={"batch": batch_details},
    body_limits={"/invoices": MAX_BYTES},
)
