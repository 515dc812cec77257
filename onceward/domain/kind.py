"""A kind of work, and how its ids and records are made."""

from dataclasses import dataclass

from onceward.domain.base import digest, fold
from onceward.domain.records import RunState
from onceward.domain.work import Submission, Work


@dataclass(eq=False)
class Kind[T]:
    name: str
    """Also that of its orchestrator."""
    scenario: str
    """What its roles start with."""
    record: type[Work[T]]

    def id(self, business_key: str, *rest: str) -> str:
        """The same identity always gives the same id, so storage itself refuses a second record for it."""
        return f"{self.name}-{search_prefix(business_key)}{digest(fold(business_key), *rest)[16:32]}"

    def new(self, work_id: str, title: str, data: T, phase: str, request: Submission) -> Work[T]:
        work = self.record(
            id=work_id,
            scenario=self.scenario,
            title=title,
            requester=request.by,
            input_id=request.input_id,
            phase=phase,
            data=data,
            created_at=request.at,
            entered_at=request.at,
            run=RunState(expected=request.at),
        )
        work.note("admitted", request.at, by=request.by)
        return work


def search_prefix(business_key: str) -> str:
    """The first half of an id's hash, by which work is found from its business key."""
    return digest(fold(business_key))[:16]
