"""Admit, then start. The same key and request give the same work; the same key with another request is refused."""

from datetime import datetime
from typing import Literal

from azure.core.exceptions import ResourceExistsError

from onceward.domain.base import Model, digest
from onceward.domain.engine import Engine
from onceward.domain.people import Person
from onceward.domain.problems import Conflict
from onceward.domain.work import Submission, Work
from onceward.ledger import dispatch, keys, table
from onceward.ledger.records import Ledger, Record, Transition, utcnow


class Claim(Model):
    format: Literal[1] = 1
    fingerprint: str
    at: datetime


def input_id_of(scenario: str, caller_id: str, key: str) -> str:
    return digest(scenario, caller_id, key)[:32]


async def claim(ledger: Ledger, scenario: str, by: Person, key: str, fingerprint: str, *earlier: str) -> Submission:
    """Binds a caller's key to one request. `earlier` are the fingerprints that earlier releases gave that request.

    Work ids are derived from the request or from the returned input id. So if the caller dies between this write and
    the work's, its retry arrives at the same id, and no claim needs to be undone.
    """
    input_id = input_id_of(scenario, by.id, key)
    place = keys.shard(input_id), f"key|{input_id}"
    ours = Claim(fingerprint=fingerprint, at=utcnow())
    try:
        await ledger.table.commit(table.create(table.row(*place, ours.model_dump_json())))
    except ResourceExistsError:
        entity = await ledger.table.get(*place)
        assert entity is not None, "claims are never deleted"
        ours = Claim.model_validate_json(table.text_of(entity))
    if ours.fingerprint not in (fingerprint, *earlier):
        raise Conflict("This Idempotency-Key was used for a different request.", field="Idempotency-Key")
    return Submission(input_id=input_id, by=by, at=utcnow(), first_seen=ours.at)


async def enter[T](ledger: Ledger, work: Work[T], again: Transition[T, None] | None) -> Record[T]:
    """Stores new work. If the id is taken, `again` decides what the request means."""
    record, created = await ledger.create(work)

    def repeat(known: Work[T], now: datetime) -> None:
        if again:
            again(known, now)
        if not known.succeeded:
            known.add_submitter(work.requester)

    if not created:
        await record.change(repeat)
    return record


async def admit[T](ledger: Ledger, engine: Engine, work: Work[T], again: Transition[T, None] | None = None) -> Work[T]:
    """Enters the work, and starts its run unless it belongs to another input."""
    stored = (await enter(ledger, work, again)).work
    if stored.input_id == work.input_id:
        await dispatch.start(engine, stored)
    return stored
