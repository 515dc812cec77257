"""The pages. They read and act through the API's own routes, so the same roles and rules hold."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from onceward.domain.approvals import may_decide
from onceward.domain.base import Model
from onceward.domain.people import Verb
from onceward.domain.work import State
from onceward.ledger import lists
from onceward.runtime.services import services
from onceward.web import approvals, attention, work
from onceward.web.console.render import ROOT, render
from onceward.web.console.session import FROM_OUR_FORM
from onceward.web.context import ItemId, WorkId, current_caller, current_registry, readable
from onceward.web.views import Summary

router = APIRouter(prefix="/console")

PAGE = 25
_NOT_DECIDING = (Verb.READ, Verb.SUBMIT, Verb.OPERATE)
TIMELINE = 100
Cursor = Annotated[str | None, Query(pattern=lists.CURSOR_PATTERN)]
Field = Annotated[str, Form()]


@router.get("")
@router.get("/")
async def overview() -> Response:
    ledger = services().ledger
    tallies = await asyncio.gather(
        *(lists.tally(ledger, name) for name in current_registry.get().visible(current_caller.get()))
    )
    return render("overview", tallies=tallies, oldest=await lists.oldest_waiting(ledger, tallies))


@router.get("/approvals")
async def approvals_page(cursor: Cursor = None) -> Response:
    caller, registry = current_caller.get(), current_registry.get()
    deciding = {role.partition(".")[0] for role in caller.roles if role.partition(".")[2] not in _NOT_DECIDING}
    page = await lists.page(
        services().ledger, [name for name in registry.scenarios if name in deciding], State.WAITING, cursor, PAGE
    )
    mine = [each for each in page.items if may_decide(each, caller)]
    return render("approvals", items=mine, unreadable=page.unreadable, next=page.next and f"?cursor={page.next}")


@router.get("/attention")
async def attention_page(cursor: Cursor = None) -> Response:
    page = await work.Paging(cursor=cursor, limit=PAGE).read(State.ATTENTION)
    return render("attention", items=page.items, unreadable=page.unreadable, next=page.next and f"?cursor={page.next}")


@router.get("/work")
async def work_list(
    request: Request, scenario: str = "", state: str = "", key: str = "", cursor: Cursor = None
) -> Response:
    paging = work.Paging(scenario=scenario or None, cursor=cursor, limit=PAGE)
    found = await work.list_work(paging, State(state) if state in State else None, key[:600].strip() or None)
    return render(
        "work_list",
        items=found.items,
        unreadable=found.unreadable,
        next=found.next and f"?{request.url.include_query_params(cursor=found.next).query}",
        scenarios=current_registry.get().visible(current_caller.get()),
        chosen={"scenario": scenario, "state": state, "key": key},
    )


@router.get("/work/{workId}")
async def work_page(work_id: WorkId, before: Annotated[int | None, Query(ge=1, lt=10**9)] = None) -> Response:
    found = (await readable(work_id)).work
    last = min(before - 1, found.seq) if before else found.seq
    timeline = await services().ledger.timeline(found, max(0, last - TIMELINE), min(last, TIMELINE))
    return render("work", work=found, item=Summary.of(found), details=await work.details(found), timeline=timeline)


def _body[M: Model](model: type[M], **fields: Any) -> M:
    try:
        return model.model_validate({name: value for name, value in fields.items() if str(value).strip()})
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _back_to(item_id: str) -> Response:
    return RedirectResponse(f"{ROOT}/work/{item_id.partition('.')[0]}", 303)


@router.post("/approvals/{id}", dependencies=FROM_OUR_FORM)
async def decide(
    approval_id: ItemId,
    decision: Field,
    fingerprint: Field,
    reason: Field = "",
    options: Annotated[list[str] | None, Form()] = None,
) -> Response:
    verdict = _body(approvals.Verdict, decision=decision, fingerprint=fingerprint, reason=reason, options=options or [])
    await approvals.decide(approval_id, verdict)
    return _back_to(approval_id)


@router.post("/attention/{id}", dependencies=FROM_OUR_FORM)
async def resolve(item_id: ItemId, resolution: Field, reason: Field = "", reference: Field = "") -> Response:
    await attention.resolve(item_id, _body(attention.Ruling, resolution=resolution, reason=reason, reference=reference))
    return _back_to(item_id)
