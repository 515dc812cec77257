import asyncio
import json
from datetime import timedelta
from functools import partial

import pytest

from onceward.domain import attention
from onceward.domain.effects import Untraceable
from onceward.domain.problems import TooLarge, Unreadable
from onceward.domain.records import Doubt, Resolution
from onceward.domain.resolutions import Word, resolve
from onceward.domain.work import State
from onceward.ledger import keys, lists
from onceward.ledger.encoding import MAX_CONTENT
from onceward.ledger.records import AnyWork
from tests.support import caller, plain_work


def increment(work, _now):
    work.data["n"] = work.data.get("n", 0) + 1
    return work.data["n"]


async def test_racing_writers_lose_no_update(ledger):
    record, _ = await ledger.create(plain_work())
    copies = [await ledger.open(record.work.id, AnyWork) for _ in range(8)]
    assert sorted(await asyncio.gather(*(copy.change(increment) for copy in copies))) == list(range(1, 9))


@pytest.mark.parametrize("fault", [{"do": "drop"}, {"do": "answer", "status": 503}, {"do": "drop", "when": "before"}])
async def test_a_write_happens_once_whatever_becomes_of_its_reply(ledger, sandbox, fault):
    work = plain_work()
    first = sandbox.fault(method="POST", contains=[work.id], **fault)
    record, created = await ledger.create(work)
    second = sandbox.fault(method="PUT", contains=[work.id], **fault)
    assert await record.change(increment) == 1
    await record.reload()
    assert (created, record.work.data, first.hits, second.hits) == (True, {"n": 1}, 1, 1)


async def test_a_large_record_in_any_script_comes_back_whole(ledger):
    work = plain_work()
    work.data = {"text": '𝄞日本é"' * 10_000}
    await ledger.create(work)
    assert (await ledger.open(work.id, AnyWork)).work.data == work.data


async def test_a_record_that_only_azurite_would_take_is_refused(ledger):
    record, _ = await ledger.create(plain_work())
    with pytest.raises(TooLarge, match="384,000"):
        await record.change(lambda work, _: work.data.update(text="x" * 600_000))


async def test_a_long_timeline_leaves_the_record_and_can_still_be_read_from_anywhere(ledger):
    record, _ = await ledger.create(plain_work())
    for _ in range(25):
        await record.change(lambda work, now: [work.note("line", now) for _ in range(10)])
    assert len(record.work.timeline) < 80
    for after, limit in [(0, 300), (0, 5), (39, 2), (40, 100), (199, 300), (251, 5)]:
        entries = await ledger.timeline(record.work, after, limit)
        assert [entry.seq for entry in entries] == list(range(1, 252))[after:][:limit]


async def test_index_rows_follow_the_record(ledger):
    record, _ = await ledger.create(plain_work())
    for transition in (
        lambda work, now: work.resume_at(now + timedelta(days=1)),
        lambda work, now: work.notify("a.b", "c", now),
        lambda work, now: (work.outbox.clear(), work.finish("over", now, succeeded=True)),
    ):
        await record.change(transition)
        stored = await ledger.table.keys(keys.shard(record.work.id), "", keys.END)
        assert set(stored) == keys.index(record.work) | {keys.record(record.work.id)}
    assert record.work.filed is None
    assert (await lists.page(ledger, ["things"], State.RUNNING, None, 5)).items == []


async def test_a_full_record_can_still_stop_for_a_person_and_be_resolved(ledger):
    work, text = plain_work(), "𝄞" * 2000
    work.data = {"text": "x" * (MAX_CONTENT - 100)}
    record, _ = await ledger.create(work)
    operator = caller("operator", "things.operate")
    for resolution in [Resolution.RETRY] * 12 + [Resolution.ABANDON]:
        await record.change(partial(attention.open, kind=Doubt.INTERVENTION, reason="why", known=text, check="Look."))
        word = Word(record.work.attention.id, resolution, text)
        await record.change(partial(resolve, word=word, caller=operator, finding=Untraceable()))
    assert record.work.phase == "abandoned"
    entries = await ledger.timeline(record.work, 0, 200)
    assert [entry.seq for entry in entries] == list(range(1, record.work.seq + 1))


async def test_what_could_not_be_read_back_is_never_stored(ledger):
    record, _ = await ledger.create(plain_work())
    with pytest.raises(Unreadable):
        await record.change(lambda work, _: work.data.update(deep=json.loads("[" * 230 + "]" * 230)))
    await record.reload()
    assert record.work.version == 1
