"""Whatever a workflow's author writes, the core sends nothing that breaks the promise."""

from datetime import timedelta
from functools import partial

import pytest

from onceward.domain import approvals, stalls
from onceward.domain.effects import Contract, Sent, Unanswered, Unknown, Untraceable
from onceward.domain.problems import Forbidden
from onceward.domain.records import Decision, Outcome, Watermark
from onceward.ledger.context import StepContext, unchanged
from onceward.ledger.records import utcnow
from tests.support import caller, plain_work

SECOND = timedelta(seconds=1)


class Provider:
    contract = Contract(5 * SECOND, "Ask them.")

    def __init__(self, answer):
        self.answer, self.log = answer, []

    async def send(self, key, _request):
        self.log.append(key)
        return self.answer

    async def look_up(self, _key, _request):
        return Untraceable()


@pytest.fixture
async def record(ledger):
    return (await ledger.create(plain_work(at=utcnow())))[0]


async def perform(record, name, provider, **options):
    await StepContext(record, SECOND).perform(name, provider, request={}, then=unchanged, **options)


async def ask(record, people=1, **more):
    return await record.change(
        partial(approvals.request, subject={}, reasons=[], period=99 * SECOND, people=people, **more)
    )


async def approve(record, approval, name, outcome=Outcome.APPROVED):
    decision = {"caller": caller(name, "things.approve"), "outcome": outcome, "reason": None}
    await record.change(partial(approvals.decide, approval=approval, fingerprint=approval.fingerprint, **decision))


def assert_stopped(record, words):
    assert (record.work.attention.reason, record.work.finished_at) == ("unsafe_step", None)
    assert words in record.work.attention.known


@pytest.mark.parametrize("history", ["none", "open", "rejected", "an earlier round's", "one of two", "made up"])
async def test_nothing_is_sent_without_an_approval_on_record(record, history):
    if history != "none":
        approval = await ask(record, people=2 if history == "one of two" else 1)
    if history in ("rejected", "an earlier round's", "one of two"):
        for _ in range(2):
            await approve(record, approval, "first", Outcome.REJECTED if history == "rejected" else Outcome.APPROVED)
    if history == "an earlier round's":
        await record.change(lambda work, now: work.next_round(now))
    if history == "made up":
        await record.change(lambda w, now: setattr(w.approvals[0], "decision", Decision(outcome="approved", at=now)))
    await perform(record, "pay", provider := Provider(Sent({"id": "1"})))
    assert not provider.log
    assert_stopped(record, "needs an approval")


async def test_two_approvals_take_two_people(record):
    await approve(record, await ask(record, people=2), "first")
    await approve(record, record.work.open_approval, "second")
    later_stage = await ask(record, step="later")
    for name in ("first", "second", "requester"):
        with pytest.raises(Forbidden):
            await approve(record, later_stage, name)
    await approve(record, later_stage, "third")
    await perform(record, "pay", provider := Provider(Sent({"id": "1"})))
    assert len(provider.log) == 1


MISTAKES = {
    "finish": lambda work, now: work.finish("over", now, succeeded=False),
    "delete the entry": lambda work, _: work.effects.clear(),
    "start a new round": lambda work, now: work.next_round(now),
    "reset the watermark": lambda work, _: setattr(work.effects["pay"], "watermark", Watermark.NOT_SENT),
    "call it harmless": lambda work, _: setattr(work.effects["pay"], "binding", False),
}


@pytest.mark.parametrize("mistake", MISTAKES)
async def test_an_effect_in_doubt_is_neither_forgotten_nor_left_behind(record, mistake):
    await perform(record, "pay", provider := Provider(Unknown("No reply.")), authority="a rule")
    await StepContext(record, SECOND).change(MISTAKES[mistake])
    assert_stopped(record, "pay may have happened")
    await perform(record, "pay", provider, authority="a rule")
    assert len(provider.log) == 1


async def test_nothing_is_compensated_while_an_effect_is_in_doubt(record):
    await perform(record, "pay", Provider(Unknown("No reply.")), authority="a rule")
    await perform(record, "take_back", provider := Provider(Sent({"id": "1"})), authority="a rule")
    assert not provider.log
    assert_stopped(record, "take_back can't be sent yet")


async def test_what_was_sent_stays_in_the_journal(record):
    provider = Provider(Sent({"id": "1"}))
    await perform(record, "pay", provider, authority="a rule")
    await StepContext(record, SECOND).change(MISTAKES["delete the entry"])
    assert_stopped(record, "stays in the journal")
    await perform(record, "pay", provider, authority="a rule")
    assert len(provider.log) == 1


@pytest.mark.parametrize("body", [unchanged, lambda work, now: work.resume_at(now)], ids=["nothing", "again at once"])
async def test_a_step_that_changes_nothing_slows_down_and_stops_for_a_person(record, body):
    waits = []
    while not record.work.attention:
        await record.change(lambda work, now: work.resume_at(now))  # its wait is over
        ctx = StepContext(record, 10 * SECOND)
        await ctx.change(body)
        await ctx.end()
        waits.append(record.work.run.expected and round((record.work.run.expected - utcnow()).total_seconds(), -1))
    assert (waits, record.work.attention.reason) == ([0, 0, 10, 20, 40, 80, None], "no_progress")
    assert len(waits) == stalls.MAX_IDLE_TURNS


async def test_reads_that_keep_failing_reach_a_person_and_the_item_leaves_by_itself(record):
    async def read(answer):
        async def call():
            if isinstance(answer, Unknown):
                raise Unanswered(answer)
            return answer

        ctx = StepContext(record, SECOND)
        await ctx.read(call(), SECOND)
        await ctx.end()
        return record.work.attention and record.work.attention.reason

    assert await read(Unknown("503")) is None
    await record.change(lambda work, now: setattr(work.run, "failing_since", now - timedelta(hours=1)))
    assert await read(Unknown("503")) == "provider_unreachable"
    assert await read("an answer") is None
