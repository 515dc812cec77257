"""What a route knows about the request in hand, and the steps that routes share."""

import asyncio
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Annotated, Any

from fastapi import Header, Path

from onceward.domain.checkpoint import kind_of
from onceward.domain.engine import Engine
from onceward.domain.kind import Kind
from onceward.domain.people import Caller, Verb
from onceward.domain.problems import NotFound
from onceward.domain.work import ID_PATTERN, Submission, Work
from onceward.ledger import admission, dispatch, retention
from onceward.ledger.records import AnyWork, Record, Transition
from onceward.runtime.definition import Definition
from onceward.runtime.registry import Registry
from onceward.runtime.services import services

current_caller: ContextVar[Caller] = ContextVar("caller")
current_session: ContextVar[str] = ContextVar("session")
current_engine: ContextVar[Engine] = ContextVar("engine")
current_registry: ContextVar[Registry] = ContextVar("registry")

WorkId = Annotated[str, Path(alias="workId", pattern=f"^{ID_PATTERN}$")]
ItemId = Annotated[str, Path(alias="id", pattern=rf"^{ID_PATTERN}\.[0-9]{{1,9}}$")]
IdempotencyKey = Annotated[
    str,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Yours to choose. The same key and request return the same work.",
    ),
]


def workflow_of(work_id: str) -> Definition[Any]:
    if workflow := current_registry.get().workflows.get(kind_of(work_id)):
        return workflow
    raise NotFound(f"This app has no workflow named {kind_of(work_id)}.")


async def readable(work_id: str, model: type[Work[Any]] = AnyWork) -> Record[Any]:
    """The record behind a work id, or behind the id of one of its approvals or attention items."""
    record = await services().ledger.open(work_id.partition(".")[0], model)
    current_caller.get().require(record.work.scenario, Verb.READ)
    return record


async def claim(scenario: str, key: str, *fingerprints: str) -> Submission:
    return await admission.claim(services().ledger, scenario, current_caller.get().person, key, *fingerprints)


async def store[T](work: Work[T], change: Transition[T, None] | None, documents: Sequence[bytes]) -> None:
    """Stores what a request brings, before the change that refers to it by `address_of`."""
    if not retention.stays_purged(work, change):
        await asyncio.gather(*(services().documents.put(work.id, content) for content in documents))


async def admit[T](work: Work[T], again: Transition[T, None] | None = None, documents: Sequence[bytes] = ()) -> Work[T]:
    if documents:
        known = await services().ledger.find(work.id, type(work))
        await store(known.work if known else work, again, documents)
    return await admission.admit(services().ledger, current_engine.get(), work, again)


async def operable[T](kind: Kind[T], work_id: str, verb: str = Verb.OPERATE) -> Record[T]:
    current_caller.get().require(kind.scenario, verb)
    if not work_id.startswith(f"{kind.name}-"):
        raise NotFound(f"There is no {kind.name} {work_id}.")
    return await services().ledger.open(work_id, kind.record)


async def change_and_wake[T, R](record: Record[T], transition: Transition[T, R]) -> R:
    result = await record.change(transition)
    await dispatch.wake(current_engine.get(), record)
    return result
