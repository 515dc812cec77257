import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from onceward import Model
from onceward.api import IdempotencyKey, Routes, Summary, accepted, admit, claim, current_caller, current_engine, parsed
from onceward.http import verify
from onceward.lowlevel import AnyWork, Json, NotFound, Unanswered, Verb, digest, services
from scenarios.articles import article, reindex
from scenarios.articles.article import ArticleData, Notice, articles
from scenarios.articles.notices import receive_notice
from scenarios.articles.providers import index
from scenarios.articles.settings import SearchSettings

router = APIRouter(tags=["articles"])
signed = APIRouter(tags=["webhooks"])


class Reconciliation(Model):
    full: bool = False


class ArticleStatus(Model):
    id: str
    observed: Json | None
    applied: Json | None
    """What the index holds now or, if it doesn't answer, its last receipt."""
    in_sync: bool
    work_id: str | None


@router.post("/reconciliations", status_code=202)
async def reconcile(key: IdempotencyKey, response: Response, body: Reconciliation | None = None) -> Summary:
    """Compares the whole source with the index now. With `full`, writes every article again."""
    current_caller.get().require(articles.scenario, Verb.OPERATE)
    SearchSettings.get()
    full = bool(body and body.full)
    request = await claim(articles.scenario, key, digest(full))
    return accepted(
        await admit(reindex.admit(request, full), partial(reindex.restart, request=request, full=full)), response
    )


@router.get("/articles/{id:path}")
async def article_status(article_id: Annotated[str, Path(alias="id", min_length=1, max_length=1000)]) -> ArticleStatus:
    current_caller.get().require(articles.scenario, Verb.READ)
    record = await services().ledger.find(article.work_id(article_id), articles.record)
    data = record.work.data if record else ArticleData(id=article_id)
    applied = data.applied
    with suppress(Unanswered, TimeoutError):  # reconciliation writes in bulk, and keeps no record of each article
        (applied,) = await asyncio.wait_for(index().versions([article_id]), 5)
    if not (record or applied):
        raise NotFound("No notice has named this article, and the index doesn't show it.")
    observed = max(data.observed, applied)
    return ArticleStatus(
        id=article_id,
        observed=article.shown(observed),
        applied=article.shown(applied),
        in_sync=applied == observed,
        work_id=record.work.id if record else None,
    )


@router.get("/articles")
async def article_status_by_query(
    article_id: Annotated[str, Query(alias="id", min_length=1, max_length=1000)],
) -> ArticleStatus:
    """The same, for an id with a percent sign, which the Functions host may decode twice in a path."""
    return await article_status(article_id)


async def details(work: AnyWork) -> Json:
    return {"id": work.data["id"]} | {name: article.shown(work.data[name]) for name in ("observed", "applied")}


@signed.post("/webhooks/cms", status_code=204)
async def cms_notice(request: Request) -> None:
    """Needs a Standard Webhooks signature. The body is `{"id", "generation", "revision"}`."""
    settings, body = SearchSettings.get(), await request.body()
    message_id = verify(settings.notice_secret, request.headers, body)
    await receive_notice(current_engine.get(), message_id, parsed(Notice, body), settings.coalesce)


ROUTES = Routes(router, signed, details={"article": details})
