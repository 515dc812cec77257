"""Lists, status, timelines and hints."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query

from onceward.domain.base import Json, Model
from onceward.domain.checkpoint import instance_id
from onceward.domain.people import Verb
from onceward.domain.problems import Forbidden
from onceward.domain.records import Entry
from onceward.domain.work import State
from onceward.ledger import lists
from onceward.ledger.records import AnyWork
from onceward.runtime.services import services
from onceward.web.context import WorkId, current_caller, current_engine, current_registry, readable
from onceward.web.routes import routes_of
from onceward.web.views import Listing, Status, Summary

router = APIRouter(tags=["work"])

TIMELINE_LIMIT = 200


class Paging(Model):
    scenario: str | None = None
    cursor: str | None = None
    limit: int = 50

    async def read(self, state: State | None) -> lists.Page:
        visible = current_registry.get().visible(current_caller.get(), self.scenario)
        return await lists.page(services().ledger, visible, state, self.cursor, self.limit)


async def _paging(
    scenario: Annotated[str | None, Query(max_length=40)] = None,
    cursor: Annotated[str | None, Query(pattern=lists.CURSOR_PATTERN)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Paging:
    return Paging(scenario=scenario, cursor=cursor, limit=limit)


Paged = Annotated[Paging, Depends(_paging)]


class Timeline(Model):
    entries: list[Entry]
    after: int
    """Pass this as `after` to resume."""
    done: bool
    """The work has finished, and there are no more entries."""


@router.get("/work")
async def list_work(
    paging: Paged,
    state: State | None = None,
    key: Annotated[str | None, Query(max_length=600, description="A business key, as its workflow defines it")] = None,
) -> Listing[Summary]:
    """Work that needs attention comes first, then what waits for a decision, what runs and what is done."""
    if key:
        registry = current_registry.get()
        kinds = [
            each.name for name in registry.visible(current_caller.get(), paging.scenario) for each in registry.of(name)
        ]
        page = await lists.search(services().ledger, kinds, key, paging.limit)
    else:
        page = await paging.read(state)
    items = [Summary.of(work) for work in page.items if state in (None, work.state)]
    return Listing(items=items, next=page.next, unreadable=page.unreadable)


@router.get("/work/{workId}")
async def status(work_id: WorkId) -> Status:
    work = (await readable(work_id)).work
    steps = {key: code.lstrip("!=").lower() for key, code in (work.progress.outcomes if work.progress else {}).items()}
    return Status.of(work, effects=work.effects, steps=steps, trouble=_trouble(work), details=await details(work))


def _trouble(work: AnyWork) -> str | None:
    unsettled = (effect.last_answer for effect in work.effects.values() if not effect.settled)
    return next(filter(None, [work.run.failure, *unsettled]), None) if work.state is State.RUNNING else None


async def details(work: AnyWork) -> Json:
    workflow = current_registry.get().workflows.get(work.kind)
    describe = routes_of(workflow).details.get(work.kind) if workflow else None
    return await describe(work) if describe else dict(work.data)


@router.get("/work/{workId}/timeline")
async def timeline(work_id: WorkId, after: Annotated[int, Query(ge=0, lt=10**9)] = 0) -> Timeline:
    work = (await readable(work_id)).work
    entries = await services().ledger.timeline(work, after, TIMELINE_LIMIT)
    last = entries[-1].seq if entries else after
    return Timeline(entries=entries, after=last, done=work.state is State.DONE and last >= work.seq)


@router.post("/work/{workId}/events/{name}", status_code=202)
async def raise_event(work_id: WorkId, name: Annotated[str, Path(pattern=r"^[\w.-]{1,64}$")]) -> Summary:
    """Makes the run read the ledger now. Whatever its name, an event decides nothing, and its body is ignored."""
    work, caller = (await readable(work_id)).work, current_caller.get()
    if not any(role.startswith(f"{work.scenario}.") for role in caller.roles - {f"{work.scenario}.{Verb.READ}"}):
        raise Forbidden(f"This needs a role of {work.scenario} other than {work.scenario}.read.")
    if not work.over:
        await current_engine.get().hint(instance_id(work.id, work.run.number))
    return Summary.of(work)
