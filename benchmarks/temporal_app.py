"""Onceward's own API, ledger and journal, with Temporal as the engine: python -m benchmarks.temporal_app PORT SERVER"""

import asyncio
import sys
from typing import Any

import uvicorn
from starlette.types import Receive, Scope, Send
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.invoices import post_invoice, review
from activities.suppliers import update_supplier
from benchmarks import steps
from benchmarks.temporal_flow import InvoiceFlow
from function_app import app as function_app
from onceward.domain.checkpoint import Checkpoint, instance_id
from onceward.ledger.records import Record
from onceward.mounting import mounted
from onceward.runtime.services import services
from onceward.web.app import build
from onceward.web.context import current_engine, current_registry
from scenarios.invoices.flow import InvoiceData, invoices


async def _record(work_id: str) -> Record[InvoiceData]:
    return await services().ledger.open(work_id, invoices.record)


@activity.defn
async def extract(work_id: str) -> dict[str, Any]:
    return (await _record(work_id)).work.data.invoice.as_json()


@activity.defn
async def validate(extracted: dict[str, Any]) -> str:
    return await steps.validate(extracted)


@activity.defn
async def read_decision(work_id: str) -> None:
    for step in (review, update_supplier):
        await invoices.perform(step, await _record(work_id))


@activity.defn
async def post(work_id: str) -> None:
    await invoices.perform(post_invoice, await _record(work_id))


class TemporalEngine:
    """The part of the engine port that the API uses."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def start(self, orchestrator: str, step: Checkpoint) -> None:
        name = instance_id(step["work_id"], step["run"])
        await self._client.start_workflow(
            orchestrator, step["work_id"], id=name, task_queue="invoices", request_eager_start=True
        )

    async def hint(self, instance: str) -> bool:
        await self._client.get_workflow_handle(instance).signal("wake")
        return True


async def main(port: int, server: str) -> None:
    client = await Client.connect(server)
    engine: Any = TemporalEngine(client)
    app = build(registry := mounted[function_app])

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        current_engine.set(engine)
        current_registry.set(registry)
        await app(scope, receive, send)

    async with Worker(
        client,
        task_queue="invoices",
        workflows=[InvoiceFlow],
        activities=[extract, validate, read_decision, post],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=32,
    ):
        await uvicorn.Server(uvicorn.Config(serve, "127.0.0.1", port, lifespan="off", log_level="warning")).serve()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2]))
