"""The pytest plugin, on an app of a user's own whose effects use a sync client."""

import socket
import sys
import time
from datetime import timedelta
from unittest.mock import patch

import httpx
import pytest

from onceward import Allowed, Failed, Model, NotTaken, Workflow
from onceward.testing import Harness, Refusal
from onceward.testing.apps import load
from tests.support import ROOT

with patch.object(sys, "path", list(sys.path)):  # other tests import the bundled function_app
    APP = load(ROOT / "tests/e2e/own_app")
trips, outings = (next(each for each in APP.workflows if each.name == name) for name in ("trip", "outing"))
price, flight, hotel, boarded = (trips.steps[name] for name in ("price", "flight", "hotel", "boarded"))


@pytest.fixture
def harness():
    with Harness(*APP.workflows, kits=APP.kits) as running:
        yield running


def approved(harness):
    work = harness.start(trips, {"name": "Oslo"})
    work.approve()
    return work


def test_feedback_and_an_input(harness):
    work = harness.start(trips, {"name": "Oslo"})
    work.send_back("take the train")
    work.approve()
    work.send(boarded, {"name": "Oslo", "gate": "B"})
    assert (work.state, work.phase) == ("done", "travelled")
    assert harness.sandbox.log("act.flight")[0]["route"] == "fly and take the train"
    assert work.effects == dict.fromkeys(["flight", "hotel", "greet"], "sent")
    assert [entry["decision"] for entry in work.timeline if entry["event"] == "decided"] == ["revised", "approved"]


def test_an_input_that_never_comes_is_compensated(harness):
    work = approved(harness)
    harness.wait(seconds=10)
    assert (work.phase, harness.events[2:]) == ("released", ["act.release"])
    with pytest.raises(Refusal, match="no longer waits"):
        work.send(boarded, {"name": "Oslo", "gate": "B"})


def test_a_sleep_lasts_its_time_whatever_events_come(harness):
    work = harness.start(trips, {"name": "Oslo", "cost": 0})
    harness.client("anyone").hint(work.id)
    assert work.phase == "walking"
    harness.wait(seconds=1)
    assert work.phase == "walked"


def test_thirty_days_pass_on_every_clock(harness):
    work, then, uptime = harness.start(trips, {"name": "Oslo"}), harness.now, time.monotonic()
    harness.wait(days=30)
    assert (work.phase, harness.events) == ("expired", [])
    assert (harness.now - then).days == (time.monotonic() - uptime) // 86_400 == 30


def test_a_cancel_reaches_the_children(harness):
    work = harness.start(outings, {"name": "Fair", "guests": ["a", "b"]})
    work.cancel()
    harness.wait(minutes=5)
    assert work.phase == "cancelled"
    assert [child["phase"] for child in harness.client("reader").items("work", scenario="trips")] == ["cancelled"] * 2


@pytest.mark.parametrize(
    ("fault", "word", "reference"),
    [("lose_reply", "happened", "hotel-Oslo"), ("after", "happened", "hotel-Oslo"), ("before", "did_not_happen", None)],
)
def test_doubt_stops_for_a_person_whose_word_leads_to_one_effect(harness, fault, word, reference):
    harness.pretend(flight)
    harness.lose_reply(hotel) if fault == "lose_reply" else harness.crash(**{fault: hotel})
    work = approved(harness)
    harness.wait(days=1)
    if work.status["attention"]["effect"] == "flight":  # the crash took its step too
        work.resolve(*(["happened", "f"] if "flight" in harness.events else ["did_not_happen"]))
        harness.wait(days=1)
    assert (work.attention, harness.events.count("act.hotel")) == ("outcome_unknown", int(word == "happened"))
    work.resolve(word, reference)
    assert (work.phase, harness.events.count("act.hotel")) == ("boarded", 1)


def test_failures_come_in_the_order_in_which_they_were_asked_for(harness):
    harness.fail(hotel, NotTaken("Busy."))
    harness.fail(hotel)
    work = approved(harness)
    assert work.status["trouble"] == "Busy."
    harness.wait(minutes=1)
    assert (work.phase, harness.events) == ("released", ["act.flight", "act.release"])


def test_a_step_can_be_given_its_result_or_its_failure(harness):
    harness.pretend(price, price.branches_on.FREE)
    assert harness.start(trips, {"name": "Oslo"}).phase == "walking"
    harness.fail(price, Failed("No fare."))
    assert harness.start(trips, {"name": "Rome"}).phase == "failed"


def test_work_outlives_its_task_hub(harness):
    work = harness.start(trips, {"name": "Oslo"})
    harness.lose_task_hub()
    work.approve()
    assert work.phase == "boarded"


@pytest.mark.parametrize("is_async", [True, False])
def test_nothing_but_the_stand_in_can_be_reached(is_async):
    class Job(Model):
        url: str

    def call(job: Job, key: str) -> None:
        httpx.post(job.url, timeout=1)

    async def call_async(job: Job, key: str) -> None:
        async with httpx.AsyncClient() as client:
            await client.post(job.url)

    jobs = Workflow("job", Job)
    effect = jobs.effect(needs=Allowed("Anyone may."), timeout=timedelta(seconds=5))(call_async if is_async else call)

    @jobs.orchestrator
    def job(run):
        yield from run.do(effect)
        return "done"

    with socket.create_server(("127.0.0.1", 0)) as server, Harness(jobs) as harness:
        work = harness.start(jobs, {"url": f"http://127.0.0.1:{server.getsockname()[1]}"})
        assert "ConnectError" in work.status["trouble"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_result_of_the_wrong_type_is_refused_at_once(harness):
    with pytest.raises(ValueError, match="Booking"):
        harness.pretend(hotel, "nonsense")
