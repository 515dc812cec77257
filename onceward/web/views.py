"""What callers see of a record."""

from datetime import datetime
from typing import Any, Self

from fastapi import Response

from onceward.domain.base import Json, Model, Text
from onceward.domain.people import Person
from onceward.domain.records import Approval, Attention, Effect
from onceward.domain.work import State, Work


class Summary(Model):
    work_id: str
    scenario: str
    title: str
    state: State
    phase: str
    succeeded: bool
    input_id: str
    version: int
    requester: Person
    created_at: datetime
    finished_at: datetime | None
    approval: Approval | None
    """The latest one, decided or not."""
    attention: Attention | None

    @classmethod
    def of(cls, work: Work[Any], **more: Any) -> Self:
        own = {name: getattr(work, name) for name in Summary.model_fields.keys() - {"work_id", "approval"}}
        return cls(work_id=work.id, approval=work.approvals[-1] if work.approvals else None, **own, **more)


class Status(Summary):
    effects: dict[str, Effect]
    steps: dict[str, str]
    """How each step has ended so far."""
    trouble: str | None
    """Why a step in hand has had no answer, if it is being tried again."""
    details: Json
    """What is particular to the kind of work."""


class Listing[T](Model):
    items: list[T]
    next: str | None = None
    """Pass this as `cursor` for the next page."""
    unreadable: list[str] = []
    """The ids of work that belongs here, and whose record this release can't read."""


class Reason(Model):
    reason: Text


def accepted(work: Work[Any], response: Response) -> Summary:
    response.headers["Location"] = f"/api/work/{work.id}"
    return Summary.of(work)
