"""A user's own effect that takes many items in a call."""

import asyncio
import time
from datetime import timedelta

import pytest

from onceward import Allowed, DefinitionError, Model, Pace, Refused, Run, Steps, Workflow
from onceward.testing import Harness

CALLS, TIMES, PAID, BANK = [], [], {}, {}


class Wage(Model):
    person: str


class Payroll(Model):
    people: int


class Transfer(Model):
    id: str


wages = Workflow("wage", Wage, key=lambda wage: wage.person)
payrolls = Workflow("payroll", Payroll)


@wages.effect(
    needs=Allowed("a contract"), bulk=20, pace=lambda: Pace(provider="bank", per_minute=BANK.get("limit", 30))
)
async def pay(due: dict[str, Wage]) -> dict[str, Transfer | Refused]:
    CALLS.append(people := [wage.person for wage in due.values()])
    TIMES.append(time.time())
    await asyncio.sleep(BANK.get("seconds", 0.3))
    if BANK.get("spoiler") in people:
        raise Refused("One of these is malformed.")
    PAID.update({key: Transfer(id=wage.person) for key, wage in due.items() if wage.person != "p7"})
    if "unlucky" in people:
        raise TimeoutError
    return {key: PAID.get(key, Refused("No account.")) for key, wage in due.items() if wage.person != "forgotten"}


@pay.lookup
async def find(wage: Wage, key: str) -> Transfer | None:
    return PAID.get(key)


@wages.orchestrator
def wage(run: Run) -> Steps[str]:
    yield from run.do(pay)
    return "paid"


@payrolls.children(wages)
def everyone(payroll: Payroll) -> list[Wage]:
    return [Wage(person=f"p{number}") for number in range(payroll.people)]


@payrolls.orchestrator
def payroll(run: Run) -> Steps[str]:
    yield from run.do(everyone)
    return "ended"


@pytest.fixture
def harness():
    for each in (CALLS, TIMES, PAID, BANK):
        each.clear()
    with Harness(payrolls) as running:
        yield running


def start_all(harness, people):
    clerk = harness.client("clerk")
    works = [harness.work(clerk.start("wages", {"person": person})["workId"]) for person in people]
    harness.wait(minutes=5)
    assert sorted(person for call in CALLS for person in call) == sorted(people)
    return works


def test_an_item_alone_goes_at_once(harness):
    assert (harness.start(wages, {"person": "p1"}).phase, CALLS) == ("paid", [["p1"]])


def test_children_go_in_groups_and_one_refusal_stops_one(harness):
    harness.start(payrolls, {"people": 50})
    harness.wait(minutes=1)
    assert (sorted(map(len, CALLS)), len(PAID)) == ([10, 20, 20], 49)
    (item,) = harness.client("operator").items("attention")
    assert "No account." in str(item)


def test_a_backlog_goes_in_groups_and_what_a_reply_leaves_out_is_looked_up(harness):
    works = start_all(harness, ["forgotten", *(f"q{number}" for number in range(59))])
    assert {work.phase for work in works} == {"paid"}
    assert len(CALLS) < 10


def test_a_lost_reply_is_settled_item_by_item(harness):
    works = start_all(harness, ["first", "second", "unlucky", "p7", "last"])
    assert ["second", "unlucky", "p7", "last"] in CALLS
    assert [work.state for work in works] == ["done", "done", "done", "attention", "done"]


@pytest.mark.parametrize("seconds", [0.3, 6, 20])
def test_a_call_that_is_refused_whole_stops_only_its_cause_however_slow_the_provider(harness, seconds):
    BANK.update(spoiler="p3", seconds=seconds)
    harness.start(payrolls, {"people": 20})
    harness.wait(minutes=30)
    assert [item["reason"] for item in harness.client("operator").items("attention")] == ["provider_refused"] * 2
    assert len(PAID) == 18


def test_a_slow_pace_holds_for_children_and_delays_no_cancel(harness):
    BANK.update(limit=1)
    work = harness.start(payrolls, {"people": 100})
    harness.wait(seconds=130)
    assert [round(each - TIMES[0]) for each in TIMES] == [0, 60, 120]
    work.cancel()
    harness.wait(seconds=5)
    assert [each["phase"] for each in harness.client("operator").items("work", key="p7")] == ["cancelled"]
    harness.wait(minutes=5)
    assert (work.state, len(TIMES)) == ("attention", 3)


def test_an_exception_in_place_of_a_receipt_is_doubt():
    letters = Workflow("letter", Wage)

    @letters.effect(needs=Allowed("a rule"), bulk=5)
    async def post(due: dict[str, Wage]) -> dict[str, Refused | None]:
        return dict.fromkeys(due, TimeoutError())

    @letters.orchestrator
    def letter(run: Run) -> Steps[str]:
        yield from run.do(post)
        return "posted"

    with Harness(letters) as harness:
        assert harness.start(letters, {"person": "p1"}).effects == {"post": "sending"}


def test_a_bulk_effect_of_another_shape_is_refused_at_import():
    def one(wage: Wage, key: str) -> None: ...

    def each(due: dict[str, Wage]) -> dict[str, None]: ...

    options = {"needs": Allowed("a rule"), "timeout": timedelta(seconds=5)}
    with pytest.raises(DefinitionError, match=r"dict\[str, INPUT\]"):
        Workflow("other", Wage).effect(bulk=5, **options)(one)
    with pytest.raises(DefinitionError, match="at least 2"):
        Workflow("other", Wage).effect(bulk=1, **options)(each)
    assert Workflow("other", Wage).effect(bulk=5, **options)(each).gives is type(None)
