from datetime import timedelta

import pytest

from onceward.domain.engine import LiveRun
from onceward.ledger import heartbeat, keys, table
from onceward.ledger.records import utcnow
from onceward.ledger.sweeper import MAX_RESTARTS, PER_SHARD, Sweep
from tests.support import plain_work

LONG_AGO = timedelta(hours=1)


class FakeEngine:
    def __init__(self, moved=None, idle=True):
        self.moved, self.idle, self.started, self.hinted = moved, idle, [], []

    async def start(self, _orchestrator, step):
        self.started.append(step["run"])

    async def hint(self, instance):
        self.hinted.append(instance)
        return True

    async def find(self, _instance):
        return None if self.moved is None else LiveRun(utcnow() - self.moved)

    async def is_idle(self):
        return self.idle


async def sweep(ledger, engine, setbacks=None):
    await Sweep(ledger, engine, None, timedelta(seconds=5), {} if setbacks is None else setbacks).run()


@pytest.fixture
async def overdue(ledger):
    return (await ledger.create(plain_work(at=utcnow() - LONG_AGO)))[0]


@pytest.mark.parametrize(
    ("engine", "started"),
    [
        pytest.param(FakeEngine(), [2], id="missing"),
        pytest.param(FakeEngine(LONG_AGO), [2], id="stalled"),
        pytest.param(FakeEngine(LONG_AGO, idle=False), [], id="behind a backlog"),
        pytest.param(FakeEngine(timedelta(0)), [], id="moving"),
        pytest.param(FakeEngine(-LONG_AGO), [], id="waiting for a rate limit"),
    ],
)
async def test_only_a_missing_or_stalled_run_is_replaced(ledger, overdue, engine, started):
    await sweep(ledger, engine)
    await sweep(ledger, engine)
    await overdue.reload()
    assert engine.started == started
    assert overdue.work.filed > utcnow()


async def test_a_hint_that_no_step_has_read_is_repeated(ledger, overdue):
    await overdue.change(lambda work, now: work.wake(now - LONG_AGO))
    await sweep(ledger, engine := FakeEngine(LONG_AGO))
    assert (engine.hinted, engine.started) == ([f"{overdue.work.id}-1"], [])


async def test_replacements_are_bounded_and_end_before_a_person(ledger, overdue):
    ledger.patience, engine = timedelta(0), FakeEngine()
    for _ in range(3 * MAX_RESTARTS):
        await sweep(ledger, engine)
    await overdue.reload()
    assert engine.started == list(range(2, MAX_RESTARTS + 2))
    assert overdue.work.attention.reason == "run_keeps_failing"


@pytest.mark.parametrize("count", [2, 60])
async def test_a_sweep_reads_nothing_of_work_that_waits_or_has_finished(ledger, sandbox, count):
    for number in range(count):
        work = plain_work(str(number), utcnow())
        work.resume_at(utcnow() + LONG_AGO) if number % 2 else work.finish("over", utcnow(), succeeded=True)
        await ledger.create(work)
    before = sandbox.call("GET", "storage")
    await sweep(ledger, FakeEngine())
    assert sandbox.call("GET", "storage") == {"requests": before["requests"] + 5, "rows": before["rows"]}


async def test_unreadable_records_keep_no_other_work_waiting_and_are_counted(ledger, overdue):
    shard = keys.shard(overdue.work.id)
    names = [name for number in range(900) if keys.shard(name := f"thing-{number:032x}") == shard][: PER_SHARD + 20]
    for group in (names[:50], names[50:100], names[100:]):
        await ledger.table.commit(*(table.put(table.row(shard, keys.record(name), "{")) for name in group))
        await ledger.table.commit(*(table.put(table.row(shard, f"due|{1:014}|{name}")) for name in group))
    engine, setbacks = FakeEngine(), {}
    for _ in range(2):
        await sweep(ledger, engine, setbacks)
    assert engine.started == [2]
    assert (await heartbeat.read(ledger)).failing == len(names)
