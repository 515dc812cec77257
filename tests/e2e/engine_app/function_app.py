"""What Onceward relies on from the Durable engine, as checks that any host can run with its own client."""

import asyncio
import json
import secrets
import time
import traceback
from collections import Counter
from datetime import timedelta

import azure.durable_functions as df
import azure.functions as func
from durabletask import task
from durabletask.entities import DurableEntity, EntityInstanceId

from onceward.runtime.engine import DurableEngine

app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)
CHECKS, tries = {}, Counter()
RETRY = task.RetryPolicy(first_retry_interval=timedelta(seconds=1), max_number_of_attempts=2)


def orchestrator(function):
    app.orchestration_trigger(context_name="context")(function)
    return function.__name__


def check(function):
    CHECKS[function.__name__] = function


async def start(client, name, given=None):
    return await client.schedule_new_orchestration(name, input=given, instance_id=f"i{secrets.token_hex(8)}")


async def output(client, instance):
    state = await client.wait_for_orchestration_completion(instance, timeout=40)
    return json.loads(state.serialized_output or "null")


async def until(condition):
    for _ in range(400):
        if found := await condition():
            return found
        await asyncio.sleep(0.1)
    raise TimeoutError


@app.activity_trigger(input_name="given")
async def flaky(_: task.ActivityContext, given: dict):
    tries[given["name"]] += 1
    if tries[given["name"]] <= given["failures"]:
        raise ValueError
    return [given["name"], tries[given["name"]]]


@app.entity_trigger(context_name="context", entity_name="tally")
class Tally(DurableEntity):
    def add(self, amount):
        self.set_state((self.get_state() or 0) + amount)
        return self.get_state()


@orchestrator
def waiter(ctx, given):
    ctx.set_custom_status({"pacedUntil": 4_000_000_000})
    yield ctx.wait_for_external_event("wake")
    return given


@orchestrator
def retrier(ctx, name):
    def call(suffix, failures):
        return ctx.call_activity("flaky", input={"name": name + suffix, "failures": failures}, retry_policy=RETRY)

    results = yield task.when_all([call("a", 1), call("b", 0)])
    try:
        yield call("c", 2)
    except task.TaskFailedError:
        return results


@orchestrator
def racer(ctx, _):
    began, hint = ctx.current_utc_datetime, ctx.wait_for_external_event("wake")
    timer = ctx.create_timer(began + timedelta(seconds=2))
    winner = yield task.when_any([hint, timer])
    hint.cancel()
    ctx.set_custom_status({"pacedUntil": 4_000_000_000})
    yield ctx.wait_for_external_event("wake")
    return [winner is timer, ctx.current_utc_datetime - began >= timedelta(seconds=1)]


@orchestrator
def renewer(ctx, rounds):
    yield ctx.wait_for_external_event("wake" if rounds else "go")
    if rounds < 2:
        ctx.continue_as_new(rounds + 1, save_events=True)
    return rounds


@orchestrator
def counter(ctx, key):
    ctx.signal_entity(EntityInstanceId("tally", key), "add", 1)
    total = yield ctx.call_entity(EntityInstanceId("tally", key), "add", 2)
    try:
        yield ctx.call_entity(EntityInstanceId("tally", key), "add", "text")
    except task.TaskFailedError:
        return total


@orchestrator
def parent(ctx, child):
    ctx.call_sub_orchestrator(waiter, input="from the parent", instance_id=child)
    yield ctx.call_activity("flaky", input={"name": child, "failures": 0})


@orchestrator
def crasher(ctx, _):
    yield ctx.call_activity("flaky", input={"name": secrets.token_hex(4), "failures": 1})


async def has_set_its_status(engine, instance):
    live = await engine.find(instance)
    return live and live.moved_at.timestamp() > time.time() + 3600


@check
async def a_run_starts_once_and_can_be_found_until_it_ends(client):
    engine, work_id = DurableEngine(client), secrets.token_hex(8)
    instance = f"{work_id}-1"
    assert (await engine.find(instance), await engine.hint(instance)) == (None, False)
    await engine.start(waiter, {"work_id": work_id, "run": 1, "phase": "first"})
    await until(lambda: has_set_its_status(engine, instance))
    await engine.start(waiter, {"work_id": work_id, "run": 1, "phase": "second"})
    assert await engine.hint(instance)
    assert (await output(client, instance))["phase"] == "first"
    assert await engine.find(instance) is None


@check
async def activities_are_retried_by_their_policy_and_keep_their_order(client):
    name = secrets.token_hex(4)
    assert await output(client, await start(client, retrier, name)) == [[f"{name}a", 2], [f"{name}b", 1]]


@check
async def a_timer_fires_and_a_cancelled_wait_swallows_no_event(client):
    engine, instance = DurableEngine(client), await start(client, racer)
    await until(lambda: has_set_its_status(engine, instance))
    await engine.hint(instance)
    assert await output(client, instance) == [True, True]


@check
async def early_events_outlive_continuing_as_new(client):
    instance = await start(client, renewer, 0)
    for name in ("wake", "wake", "go"):
        await client.raise_orchestration_event(instance, name)
    assert await output(client, instance) == 2


@check
async def an_entity_keeps_its_state_and_reports_a_failure(client):
    key = secrets.token_hex(4)
    assert [await output(client, await start(client, counter, key)) for _ in range(2)] == [3, 6]


@check
async def a_child_outlives_its_parent(client):
    engine, child = DurableEngine(client), f"c{secrets.token_hex(8)}"
    await output(client, await start(client, parent, child))
    await until(lambda: has_set_its_status(engine, child))
    await engine.hint(child)
    assert await output(client, child) == "from the parent"


@check
async def a_run_that_has_failed_is_not_found(client):
    instance = await start(client, crasher)
    state = await client.wait_for_orchestration_completion(instance, timeout=40)
    assert (state.runtime_status.name, await DurableEngine(client).find(instance)) == ("FAILED", None)


@app.route(route="health/onceward")
def health(req: func.HttpRequest) -> func.HttpResponse:
    return func.HttpResponse("A stack waits for the word storage.")


@app.route(route="checks/{name}")
@app.durable_client_input(client_name="client")
async def run_check(req: func.HttpRequest, client: df.DurableFunctionsClient) -> func.HttpResponse:
    try:
        await CHECKS[req.route_params["name"]](client)
    except Exception:
        return func.HttpResponse(traceback.format_exc())
    return func.HttpResponse("holds")
