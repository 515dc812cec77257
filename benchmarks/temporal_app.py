"""Onceward's own API, ledger and journal, with Temporal as the engine: python -m benchmarks.temporal_app PORT SERVER"""

import asyncio
import sys
from datetime import UTC, datetime
from functools import partial
from typing import Any

import uvicorn
from starlette.types import Receive, Scope, Send
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from api.app import app
from api.context import current_engine
from benchmarks.temporal_flow import InvoiceFlow
from onceward.domain import approvals
from onceward.domain.invoices import flow
from onceward.domain.invoices.invoice import Invoice
from onceward.domain.phases import InvoicePhase
from onceward.domain.step import Step, instance_id
from onceward.ledger.turn import Turn
from onceward.services import services


async def _turn(work_id: str) -> Turn[flow.InvoiceData]:
    return Turn(await services().ledger.open(work_id, flow.INVOICE.record), services().settings.first_retry)


@activity.defn
async def extract(work_id: str) -> dict[str, Any]:
    return (await _turn(work_id)).work.data.invoice.as_json()


@activity.defn
async def validate(extracted: dict[str, Any]) -> str:
    return services().invoice_rules.route(Invoice(**extracted), datetime.now(UTC).date())[0].value


@activity.defn
async def read_decision(work_id: str) -> None:
    await (await _turn(work_id)).change(partial(approvals.follow, approved=InvoicePhase.APPROVED))


@activity.defn
async def post(work_id: str) -> None:
    turn, accounting = await _turn(work_id), services().accounting
    bill, authority = accounting.bill(turn.work.data.invoice), flow.authority(turn.work)
    await turn.perform(flow.BILL, accounting, request=bill, authority=authority, then=flow.follow_posting)


class TemporalEngine:
    """The part of the engine port that the API uses."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def start(self, orchestrator: str, step: Step) -> None:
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

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        current_engine.set(engine)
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
