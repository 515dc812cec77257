"""A user's app that says everything that an author can. With DEPLOY=2, three of its workflows have changed."""

import os
from datetime import timedelta
from enum import Enum
from typing import Annotated

import azure.durable_functions as df
import azure.functions as func
import httpx

import onceward
from onceward import (
    Allowed,
    Expired,
    Failed,
    Feedback,
    Interrupted,
    Model,
    Refused,
    Review,
    SentBack,
    Settings,
    SigningKey,
    Url,
    Webhook,
    Workflow,
)

CHANGED = os.environ.get("DEPLOY") == "2"
ANYONE = Allowed("anyone may")


class Provider(Settings, env_prefix="TRIPS_"):
    url: Url
    secret: SigningKey


class Trip(Model):
    name: str
    cost: int = 10
    guests: list[str] = []


class Booking(Model):
    id: str


class Scan(Model):
    name: str
    gate: str


class Fare(Enum):
    FREE = "free"
    PAID = "paid"


def act(what, name, **facts):
    reply = httpx.post(f"{Provider.get().url}/{what}", json={"name": name, **facts}, trust_env=False)
    if reply.status_code == 422:
        raise Refused("Full.")
    return Booking(**reply.raise_for_status().json())


trips = Workflow("trip", Trip, key=lambda trip: trip.name, settings=[Provider])


@trips.step
async def price(trip: Trip) -> Fare:
    if trip.cost < 0:
        raise Failed("No such fare.")
    return Fare.PAID if trip.cost else Fare.FREE


@trips.step
def plan(trip: Trip, feedback: Feedback) -> str:
    return " and ".join(["fly", *feedback])


@trips.approval(roles=["approve", "director"])
def manager(trip: Trip, route: Annotated[str, plan]) -> Review:
    return Review(role="director" if trip.cost > 100 else "approve", feedback=True)


@trips.approval(roles=["finance"])
def finance(trip: Trip) -> Review:
    return Review(role="finance", people=int(trip.cost > 100))


@trips.effect(needs=[manager, finance], timeout=timedelta(seconds=6))
def flight(trip: Trip, key: str, route: Annotated[str, plan]) -> Booking:
    return act("flight", trip.name, route=route)


@trips.effect(needs=[manager, finance])
def hotel(trip: Trip, key: str) -> Booking:
    return act("hotel", trip.name)


@trips.effect(needs=Allowed("what was booked may be released"))
def release(trip: Trip, key: str, booking: Annotated[Booking, flight]) -> None:
    act("release", trip.name, booking=booking.id)


boarded = trips.input(
    "boarded",
    Scan,
    within=timedelta(seconds=8),
    webhook=Webhook(secret=lambda: Provider.get().secret, key=lambda scan: scan.name),
)


@trips.effect(needs=ANYONE)
def greet(trip: Trip, key: str, scan: Annotated[Scan, boarded]) -> None:
    act("greet", trip.name, gate=scan.gate)


@trips.orchestrator
def trip(run):
    if (yield from run.do(price)) is Fare.FREE:
        yield from run.sleep(timedelta(seconds=2), name="walking")
        return "walked"
    while True:
        yield from run.do(plan)
        try:
            yield from run.do(manager)
            break
        except SentBack:
            continue
    yield from run.do(finance)
    try:
        yield from run.together(flight, hotel)
        yield from run.do(boarded)
    except Refused, Expired, Interrupted:
        if run.succeeded(flight):
            yield from run.do(release)
        return run.failed("released")
    yield from run.do(greet)
    return "travelled"


outings = Workflow("outing", Trip)


@outings.children(trips)
def guests(outing: Trip) -> list[Trip]:
    return [Trip(name=name, cost=-1 if name.startswith("bad") else outing.cost) for name in outing.guests]


@outings.orchestrator
def outing(run):
    return "back" if (yield from run.do(guests)) else run.failed("incomplete")


def chore(name, before, after):
    """The effects `before`, an approval, and the effects `after`."""
    workflow = Workflow(name, Trip, key=lambda trip: trip.name)

    def effect(step):
        @workflow.effect(needs=ANYONE, name=step)
        def do(trip: Trip, key: str) -> None:
            act(step, trip.name)

        return do

    @workflow.approval()
    def check(trip: Trip) -> Review:
        return Review()

    steps = [*map(effect, before), check, *map(effect, after)]

    @workflow.orchestrator
    def process(run):
        for step in steps:
            yield from run.do(step)
        return "done"

    return workflow


app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)
onceward.mount(
    app,
    outings,
    chore("insertion", ["first", "early"] if CHANGED else ["first"], ["late", "last"] if CHANGED else ["last"]),
    chore("removal", [] if CHANGED else ["first"], ["last"]),
    chore("renaming", ["opening"] if CHANGED else ["first"], ["last"]),
    chore("ending", ["first"], ["closing"] if CHANGED else ["next", "last"]),
)


@app.route(route="health")
def health(req: func.HttpRequest) -> func.HttpResponse:
    return func.HttpResponse("My own.")
