"""The usual Durable Functions invoice flow: a starter and three activities, with no ledger and no guards."""

import json
from datetime import timedelta
from functools import cache
from typing import Any

import azure.durable_functions as df
import azure.functions as func
from durabletask import task

from benchmarks import steps
from onceward.runtime.services import services
from scenarios.invoices.books.xero_api import XeroApi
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
    return await steps.extract(given["text"])


@app.activity_trigger(input_name="given")
async def validate(_: task.ActivityContext, given: dict[str, Any]) -> str:
    return await steps.validate(given)


@app.activity_trigger(input_name="given")
async def post(_: task.ActivityContext, given: dict[str, Any]) -> bool:
    """One call, where the guarded flow makes three."""
    reply = await _xero().call("PUT", "Invoices", {}, json={"Invoices": [steps.request_for(given)]})
    if reply.status != 200:
        raise RuntimeError("not posted")
    return True
