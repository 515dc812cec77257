"""The usual Durable Functions invoice flow: a starter and three activities, with no ledger and no guards."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import azure.durable_functions as df
import azure.functions as func
from durabletask import task

from onceward.runtime.services import services
from scenarios.invoices.books.xero_api import XeroApi
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.reading import Upload, read
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.providers import books, rules
from scenarios.invoices.settings import XeroSettings

app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)
RETRY = task.RetryPolicy(first_retry_interval=timedelta(seconds=1), max_number_of_attempts=6)


@cache
def _xero() -> XeroApi:
    return XeroApi(XeroSettings.load(), services().http)


@app.route(route="health/onceward")
def health(req: func.HttpRequest) -> func.HttpResponse:
    return func.HttpResponse("storage")


@app.route(route="invoices", methods=["POST"])
@app.durable_client_input(client_name="client")
async def start(req: func.HttpRequest, client: df.DurableFunctionsClient) -> func.HttpResponse:
    instance = await client.schedule_new_orchestration("invoice", input={"text": req.get_body().decode()})
    return func.HttpResponse(json.dumps({"workId": instance}), status_code=202)


@app.orchestration_trigger(context_name="context")
def invoice(ctx: task.OrchestrationContext, upload: Any) -> Any:
    extracted = yield ctx.call_activity("extract", input=upload, retry_policy=RETRY)
    if (yield ctx.call_activity("validate", input=extracted, retry_policy=RETRY)) == "post":
        yield ctx.call_activity("post", input=extracted, retry_policy=RETRY)


@app.activity_trigger(input_name="given")
async def extract(_: task.ActivityContext, given: dict[str, Any]) -> Any:
    return read([Upload(None, given["text"].encode())], Spelling()).rows[0].invoice.as_json()


@app.activity_trigger(input_name="given")
async def validate(_: task.ActivityContext, given: dict[str, Any]) -> str:
    invoice = Invoice(**given)
    return rules().route(invoice, datetime.now(UTC).date(), rules().by_the_settings(invoice))[0]


@app.activity_trigger(input_name="given")
async def post(_: task.ActivityContext, given: dict[str, Any]) -> bool:
    """One call, where the guarded flow makes three."""
    bill = books().request_for(rules().bill(Invoice(**given), None))
    reply = await _xero().call("PUT", "Invoices", {}, json={"Invoices": [bill]})
    if reply.status != 200:
        raise RuntimeError("not posted")
    return True
