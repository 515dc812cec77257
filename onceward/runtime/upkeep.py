"""The functions that every app gets: the sweeper, housekeeping, the probe and the pacer."""

import asyncio
from collections.abc import Container
from contextlib import suppress

import azure.durable_functions as df
import azure.functions as func
from durabletask import task

from onceward.domain.problems import Unavailable
from onceward.domain.work import State
from onceward.ledger import lists, retention
from onceward.ledger.records import AnyWork, utcnow
from onceward.ledger.signals import signals
from onceward.ledger.sweeper import Setback, Sweep
from onceward.runtime.driver import RETRY, Tasks
from onceward.runtime.engine import DurableEngine
from onceward.runtime.pacer import PACER, Pacer
from onceward.runtime.registry import Registry
from onceward.runtime.services import per_worker, services


def blueprint(registry: Registry) -> df.Blueprint:
    functions, settings = df.Blueprint(), services().settings

    @functions.timer_trigger(arg_name="timer", schedule=settings.sweep_schedule, use_monitor=False)
    @functions.durable_client_input(client_name="client")
    async def onceward_sweep(timer: func.TimerRequest, client: df.DurableFunctionsClient) -> None:
        app = services()
        await Sweep(app.ledger, DurableEngine(client), app.notify, app.settings.first_retry, _setbacks()).run()

    @functions.timer_trigger(arg_name="timer", schedule=settings.housekeeping_schedule, use_monitor=False)
    @functions.durable_client_input(client_name="client")
    async def onceward_keep_house(timer: func.TimerRequest, client: df.DurableFunctionsClient) -> None:
        await _measure_queues(registry)
        await _purge(registry, DurableEngine(client))

    @functions.orchestration_trigger(context_name="context")
    def onceward_probe(ctx: task.OrchestrationContext, _: None) -> Tasks[None]:
        """Passes through the engine's queues, so that the sweeper can tell a backlog from a stall."""
        yield ctx.call_activity("onceward_answer_probe", input=True, retry_policy=RETRY)

    @functions.activity_trigger(input_name="ping")
    async def onceward_answer_probe(_: task.ActivityContext, ping: bool) -> bool:
        return ping

    functions.entity_trigger(context_name="context", entity_name=PACER)(Pacer)
    return functions


@per_worker
def _setbacks() -> dict[str, Setback]:
    return {}


async def _measure_queues(registry: Registry) -> None:
    ledger = services().ledger
    tallies = await asyncio.gather(*(lists.tally(ledger, scenario) for scenario in registry.scenarios))
    for tally in tallies:
        signals.attention.set(tally.counts[State.ATTENTION], {"scenario": tally.scenario})
    oldest = await lists.oldest_waiting(ledger, tallies)
    signals.oldest_approval.set((utcnow() - oldest.entered_at).total_seconds() if oldest else 0)


async def _purge(registry: Registry, engine: DurableEngine) -> None:
    app = services()
    before = utcnow() - app.settings.retention
    parents = [name for name, workflow in registry.workflows.items() if workflow.keeps_documents_for_members]

    def kept(work: AnyWork) -> Container[str]:
        workflow = registry.workflows.get(work.kind)
        return workflow.kept_documents(work.data) if workflow else ()

    await retention.purge(app.ledger, app.documents, registry.scenarios, parents, before, kept)
    with suppress(Unavailable):
        await engine.purge(before)
