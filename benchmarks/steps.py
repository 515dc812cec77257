"""An invoice's steps for the contenders that have no ledger: the product's own reader, rules and calls to Xero."""

import gc
from datetime import UTC, datetime

from onceward.lowlevel import DRAFT, Absent, Json, Sent
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.reading import Upload, read
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.providers import books, rules

gc.set_threshold(50_000)  # as function_app.py does


async def extract(text: str) -> Json:
    return read([Upload(None, text.encode())], Spelling()).rows[0].invoice.as_json()


async def validate(extracted: Json) -> str:
    invoice = Invoice(**extracted)
    return rules().route(invoice, datetime.now(UTC).date(), rules().by_the_settings(invoice))[0].value


def request_for(extracted: Json) -> Json:
    return books().request_for(rules().bill(Invoice(**extracted), None))


async def post(extracted: Json, workflow_id: str) -> None:
    """The same three calls, under a key that is the workflow's, as the peers' docs advise."""
    key, request = f"{workflow_id}-bill-1", request_for(extracted)
    answer: object = await books().look_up(key, request)
    if isinstance(answer, Absent) and isinstance(answer := await books().draft(key, request), Sent):
        answer = await books().send(key, request | {DRAFT: answer.receipt["id"]})
    if not isinstance(answer, Sent):
        raise RuntimeError("not posted")
