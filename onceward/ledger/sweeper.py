"""Visits work whose reminder has come due: delivers its notifications and makes sure that a run is driving it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any

from onceward.domain import attention
from onceward.domain.checkpoint import instance_id
from onceward.domain.engine import Engine
from onceward.domain.problems import Unavailable
from onceward.domain.records import Doubt, Notification
from onceward.domain.work import Work, next_backoff
from onceward.ledger import dispatch, heartbeat, keys
from onceward.ledger.heartbeat import Heartbeat
from onceward.ledger.log import log_failure, logger
from onceward.ledger.records import AnyWork, Ledger, Record, utcnow
from onceward.ledger.signals import signals

type Deliver = Callable[[Notification], Awaitable[bool]]

MAX_RESTARTS = 5
PER_SHARD = 100
AT_ONCE = 16
NOTICE_LIFE = timedelta(days=3)
LONGEST_SETBACK = timedelta(minutes=5)


@dataclass
class Setback:
    since: datetime
    next_try: datetime


class Sweep:
    """One pass, which reads only the reminders that are due.

    `setbacks` outlives the pass. It holds work whose visit failed, so that its reminder doesn't keep out the others.
    """

    def __init__(
        self, ledger: Ledger, engine: Engine, deliver: Deliver, first_retry: timedelta, setbacks: dict[str, Setback]
    ) -> None:
        self._ledger, self._engine, self._deliver, self._first_retry = ledger, engine, deliver, first_retry
        self._setbacks = setbacks
        self._idle: asyncio.Future[bool] | None = None
        self._receiver_failures = 0
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def run(self) -> None:
        now = utcnow()
        due, enough = (keys.reminders(), keys.reminders(now)), PER_SHARD + len(self._setbacks)
        shards = await asyncio.gather(*(self._ledger.table.keys(shard, *due, limit=enough) for shard in keys.SHARDS))
        oldest = min((int(shard[0].split("|")[1]) / 1000 for shard in shards if shard), default=None)
        signals.outbox_lag.set(0 if oldest is None else now.timestamp() - oldest)
        work_ids = [[keys.work_id_in(key) for key in shard] for shard in shards]
        for recovered in self._setbacks.keys() - set(chain(*work_ids)):
            del self._setbacks[recovered]
        await asyncio.gather(*(self._try(work_id) for shard in work_ids for work_id in self._choose(shard, now)))
        beat = Heartbeat(utcnow(), len(self._setbacks), next(iter(self._setbacks), ""))
        await heartbeat.write(self._ledger, beat)
        logger.info("action=swept due=%d failing=%d", sum(map(len, shards)), beat.failing)

    def _choose(self, work_ids: list[str], now: datetime) -> list[str]:
        fresh = [work_id for work_id in work_ids if work_id not in self._setbacks]
        again = [each for each in work_ids if each in self._setbacks and self._setbacks[each].next_try <= now]
        return (fresh + again)[:PER_SHARD]

    async def _try(self, work_id: str) -> None:
        async with self._slots:
            try:
                await self._visit(await self._ledger.open(work_id, AnyWork))
            except Exception as error:
                log_failure("sweep", error, work_id)
                since = self._setbacks[work_id].since if work_id in self._setbacks else utcnow()
                self._setbacks[work_id] = Setback(
                    since, next_backoff(since, utcnow(), self._first_retry, LONGEST_SETBACK)
                )
            else:
                self._setbacks.pop(work_id, None)

    async def _visit(self, record: Record[Any]) -> None:
        await self._send_notices(record)  # first, while the outbox is as it was read
        overdue = record.work.overdue_at(self._ledger.patience)
        if overdue and overdue <= utcnow():
            try:
                await self._check_run(record)
            except Unavailable:  # left at the head of the queue, it would keep out work with notices
                await self._excuse(record, utcnow(), hinted=record.work.run.hinted)
        if record.work.filed and record.work.filed <= utcnow():
            await record.change(_refile)

    async def _check_run(self, record: Record[Any]) -> None:
        work = record.work
        instance = instance_id(work.id, work.run.number)
        live = await self._engine.find(instance)
        if live is None:
            await self._replace(record, "run_missing")
        elif work.run.hinted:
            await self._engine.hint(instance)
            await self._excuse(record, utcnow())
        elif live.moved_at + self._ledger.patience > utcnow():
            await self._excuse(record, live.moved_at)
        elif await self._engine_is_idle():
            await self._replace(record, "run_stalled")
        else:
            # A backlog is not a stall. The longer it has lasted, the less often it is worth a look.
            await self._excuse(record, next_backoff(live.moved_at, utcnow(), timedelta(0), timedelta(minutes=2)))

    async def _engine_is_idle(self) -> bool:
        self._idle = self._idle or asyncio.ensure_future(self._engine.is_idle())
        return await self._idle

    async def _excuse(self, record: Record[Any], until: datetime, hinted: bool = False) -> None:
        seen = record.work.run

        def excuse(work: Work[Any], _now: datetime) -> None:
            if work.run == seen:
                work.run.hinted, work.run.excused, work.filed = hinted, until, None

        await record.change(excuse)

    async def _replace(self, record: Record[Any], reason: str) -> None:
        judged = record.work.run
        await record.reload()  # a run that ended while it was being looked for has left a newer version
        if record.work.run != judged:
            return
        if judged.restarts < MAX_RESTARTS:
            await dispatch.replace(self._engine, record, reason)
        else:
            await record.change(partial(_give_up, run=judged.number))

    async def _send_notices(self, record: Record[Any]) -> None:
        for notice in record.work.outbox:
            if notice.due <= utcnow():
                # A receiver that is down would otherwise hold up the sweep for a timeout per notice.
                delivered = self._receiver_failures < AT_ONCE and await self._deliver(notice)
                self._receiver_failures += not delivered
                await record.change(partial(self._settle_notice, notice_id=notice.id, delivered=delivered))

    def _settle_notice(self, work: Work[Any], now: datetime, *, notice_id: str, delivered: bool) -> None:
        for notice in [notice for notice in work.outbox if notice.id == notice_id]:
            work.filed = None
            if not delivered and now - notice.at < NOTICE_LIFE:
                notice.due = next_backoff(notice.at, now, self._first_retry)
                continue
            work.outbox.remove(notice)
            if not delivered:
                work.note("notice_dropped", now, key=notice.id, reason=notice.type)


def _refile(work: Work[Any], _now: datetime) -> None:
    work.filed = None


def _give_up(work: Work[Any], now: datetime, *, run: int) -> None:
    if work.over or work.run.number != run or work.run.restarts < MAX_RESTARTS:
        return
    work.run.expected = None
    # It replaces any other item, which may be one that only a working step could clear.
    known = f"{MAX_RESTARTS} runs in a row were started for this work, and none of them moved it."
    check = "Search the app's log for this work's id, remove the cause and retry."
    attention.open(work, now, Doubt.INTERVENTION, "run_keeps_failing", known=known, check=check)
