"""Cancels against the real planner and journal, on a record in memory."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial
from types import SimpleNamespace
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onceward import Allowed, Interrupted, Model, NotTaken, Refused, Review, Unknown, Workflow
from onceward.domain import approvals, invariants, resolutions
from onceward.domain.effects import Untraceable
from onceward.domain.records import Interruption, Outcome, Resolution, step_of
from onceward.ledger.records import utcnow
from tests.support import caller, request


class Thing(Model):
    name: str = "thing"


class Handle:
    """What an activity holds: the version that it last saw."""

    ledger = SimpleNamespace(patience=timedelta(seconds=30))

    def __init__(self, bench):
        self._bench, self.work = bench, bench.work

    async def change(self, transition):
        result = self._bench.commit(transition)
        self.work = self._bench.work
        return result


class Bench:
    def __init__(self):
        self.flow, self.sent, self.meanwhile = Workflow("thing", Thing, key=lambda thing: thing.name), [], {}
        self.later = timedelta(0)

    def effect(self, name, needs=None, **options):
        async def send(thing: Thing, key: str) -> None:
            self.meanwhile.pop(name, lambda: None)()
            self.sent.append(name)

        return self.flow.effect(needs=needs or Allowed("always"), name=name, **options)(send)

    def approval(self):
        @self.flow.approval()
        def review(thing: Thing) -> Review:
            return Review()

        return review

    def start(self, process):
        self.flow.orchestrator(process)
        self.work = self.flow.submit(Thing(), request(at=utcnow()))[0]

    def in_order(self, *steps):
        def process(run):
            for step in steps:
                yield from run.do(step)
            return "done"

        self.start(process)

    def commit(self, transition):
        after = self.work.model_copy(deep=True)
        result = transition(after, utcnow() + self.later)
        invariants.check(self.work, after)
        self.work, after.facts = after, {}
        return result

    async def turn(self, name):
        if self.work.run.expected and not self.work.over:
            await self.flow.perform(self.flow.steps[name], Handle(self))

    async def settle(self):
        for _ in range(8):
            self.later += timedelta(minutes=10)
            for key in list(self.work.progress.current) or ["advance"]:
                await self.turn(step_of(key) if step_of(key) in self.flow.steps else "advance")

    def cancel(self, then=None):
        self.commit(partial(self.flow.interrupt, interruption=Interruption(code="cancelled")))
        if then:
            raise then

    def resolve(self, resolution=Resolution.RETRY):
        reference = "R-1" if resolution is Resolution.HAPPENED else None
        word = resolutions.Word(self.work.attention.id, resolution, "Checked.", reference)
        operator = caller("operator", "things.operate")
        self.commit(partial(resolutions.resolve, word=word, caller=operator, finding=Untraceable()))

    def approve(self):
        approval = self.work.open_approval
        verdict = {"outcome": Outcome.APPROVED, "fingerprint": approval.fingerprint, "reason": None}
        self.commit(partial(approvals.decide, approval=approval, caller=caller("boss", "things.approve"), **verdict))


@pytest.fixture
def bench():
    return Bench()


async def test_carrying_on_after_a_cancel_asks_for_the_approval_that_it_interrupted(bench):
    review = bench.approval()
    pay = bench.effect("pay", review)
    bench.in_order(review, pay, review, pay)
    bench.approve()
    bench.meanwhile["pay"] = bench.cancel
    await bench.settle()
    assert bench.work.attention.reason == "partly_done"
    bench.resolve()
    await bench.settle()
    assert (bench.sent, bench.work.state) == (["pay"], "waiting")


async def test_a_cancel_during_a_lookup_stops_the_send(bench):
    first, second = bench.effect("first"), bench.effect("second", look_first=True)

    @second.lookup
    async def look(thing: Thing, key: str) -> None:
        bench.cancel()

    bench.in_order(first, second)
    await bench.settle()
    assert (bench.sent, bench.work.attention.reason) == (["first"], "partly_done")


@pytest.mark.parametrize("answer", [NotTaken("429"), Refused("No.")], ids=["not taken", "refused"])
async def test_a_cancel_holds_for_every_step_in_parallel_and_for_what_follows(bench, answer):
    one, other, last = map(bench.effect, ("one", "other", "last"))

    def process(run):
        with suppress(Refused):
            yield from run.together(one, other)
        yield from run.do(last)
        return "done"

    bench.start(process)
    bench.meanwhile["one"] = partial(bench.cancel, answer)
    await bench.settle()
    assert (bench.sent, bench.work.phase) == ([], "cancelled")


async def test_a_cancel_that_was_overruled_can_be_made_again(bench):
    bench.in_order(bench.effect("first"), bench.approval())
    for _ in range(2):
        await bench.settle()
        bench.cancel()
        assert bench.work.attention.reason == "partly_done"
        assert not bench.work.open_approval
        bench.resolve()


async def test_a_step_that_a_deploy_skips_does_not_outdate_an_approval(bench):
    review = bench.approval()
    bench.in_order(review, bench.effect("pay", review))
    bench.approve()
    await bench.turn("review")
    later = Bench()

    @later.flow.step
    def risk(thing: Thing) -> int:
        return 1

    @later.flow.approval(name="review")
    def informed(thing: Thing, score: Annotated[int | None, risk]) -> Review:
        return Review()

    later.in_order(risk, informed, later.effect("pay", informed))
    later.work = bench.work
    await later.settle()
    assert (later.sent, later.work.phase) == (["pay"], "done")


def test_a_parent_that_has_started_children_does_not_start_over(bench):
    @bench.flow.children(Workflow("child", Thing))
    def items(thing: Thing) -> list[Thing]:
        return [thing]

    bench.in_order(items)
    bench.work.progress.results["items"] = {"admitted": 1}
    bench.commit(lambda work, now: work.finish("failed", now, succeeded=False))
    bench.commit(bench.flow.submit(Thing(), request("again", at=utcnow()))[1])
    assert bench.work.phase == "failed"


@given(
    cancel_in=st.sampled_from(["pay", "credit", None]),
    answer=st.sampled_from([None, NotTaken, Refused, Unknown]),
    happened=st.booleans(),
)
def test_a_payment_ends_credited_or_reversed_and_never_both(cancel_in, answer, happened):
    bench = Bench()
    pay, credit, reverse = map(bench.effect, ("pay", "credit", "reverse"))

    def process(run):
        yield from run.do(pay)
        try:
            yield from run.do(credit)
        except Refused, Interrupted:
            yield from run.do(reverse)
        return "ended"

    def during_the_credit():
        if cancel_in == "credit":
            bench.cancel()
        if answer is Unknown and happened:
            bench.sent.append("credit")
        if answer:
            raise answer("So it went.")

    bench.start(process)
    bench.meanwhile = {"credit": during_the_credit} | ({"pay": bench.cancel} if cancel_in == "pay" else {})
    asyncio.run(bench.settle())
    if bench.work.attention:
        bench.resolve(Resolution.HAPPENED if happened else Resolution.DID_NOT_HAPPEN)
        asyncio.run(bench.settle())
    assert bench.sent in (["pay", "credit"], ["pay", "reverse"])


async def test_work_from_before_steps_were_stored_is_not_begun_again_once_it_has_sent_something(bench):
    bench.in_order(bench.effect("publish"), bench.approval())
    await bench.settle()
    ported = Bench()
    ported.in_order(ported.effect("renamed"))
    ported.work, bench.work.progress = bench.work, None
    await ported.turn("advance")
    assert (ported.sent, ported.work.attention.reason) == ([], "unsafe_step")
