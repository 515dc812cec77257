import asyncio
from contextlib import suppress
from functools import partial

import azure.durable_functions as df
import azure.functions as func

from onceward import Refused
from onceward.lowlevel import (
    Answer,
    DurableEngine,
    NotConfigured,
    Sent,
    StepContext,
    Submission,
    admission,
    services,
    utcnow,
)
from scenarios.articles import article, reindex
from scenarios.articles.article import Article, Snapshot
from scenarios.articles.cms import Page
from scenarios.articles.notices import open_article
from scenarios.articles.phases import ReindexPhase as Phase
from scenarios.articles.providers import cms, index
from scenarios.articles.reindex import Counts, ReindexData, reindexes
from scenarios.articles.settings import SearchSettings

STARTED_AT_ONCE = 40


async def _repair(data: ReindexData) -> tuple[Page, list[tuple[Snapshot, Answer]]]:
    page = await cms().page(data.cursor)
    behind = page.snapshots
    if not data.full:
        stored = await index().versions([snapshot.id for snapshot in behind])
        behind = [snapshot for snapshot, version in zip(behind, stored, strict=True) if version < snapshot.version]
    answers = await asyncio.gather(*(index().write(snapshot, again=data.full) for snapshot in behind))
    return page, list(zip(behind, answers, strict=True))


@reindexes.activity(Phase.COMPARING, gives=bool)
async def compare_pages(ctx: StepContext[ReindexData]) -> None:
    """One page. The index fences every write, so the cursor is all the journal that a page needs."""
    data = ctx.work.data
    page, answers = await ctx.read(_repair(data), ctx.first_retry) or (None, [])
    refused = [snapshot for snapshot, answer in answers if isinstance(answer, Refused)]
    written = sum(isinstance(answer, Sent) for _, answer in answers)
    handed = await asyncio.gather(*(_hand_over(snapshot) for snapshot in refused))
    if page is None or written + len(refused) < len(answers):
        await ctx.change(partial(reindex.wait, least=ctx.first_retry, written=written))
    else:
        counts = Counts(
            seen=len(page.snapshots), written=written, refused=len(refused), unreadable=len(page.unreadable)
        )
        unreadable = next(iter(page.unreadable), None)
        await ctx.change(
            partial(reindex.follow_page, cursor=data.cursor, page=counts, following=page.next, unreadable=unreadable)
        )
    ctx.children += list(filter(None, handed))[:STARTED_AT_ONCE]  # the sweeper starts any more


async def _hand_over(snapshot: Snapshot) -> Article | None:
    """A refused document becomes its article's own work, which reports it and blocks no other."""
    record = await open_article(snapshot.id)
    run = record.work.run.number
    coalesce = SearchSettings.get().coalesce
    await record.change(partial(article.hear, version=snapshot.version, coalesce=coalesce, missing=True))
    return record.work if record.work.run.number != run else None


@reindexes.blueprint.timer_trigger(arg_name="timer", schedule="0 * * * * *", use_monitor=False)
@reindexes.blueprint.durable_client_input(client_name="client")
async def schedule_reconciliation(timer: func.TimerRequest, client: df.DurableFunctionsClient) -> None:
    now = utcnow()
    with suppress(NotConfigured):
        if every := SearchSettings.get().reconcile_every:
            request = Submission(input_id=now.isoformat(), by=reindex.SCHEDULE, at=now)
            again = partial(reindex.restart_if_due, request=request, every=every)
            await admission.admit(services().ledger, DurableEngine(client), reindex.admit(request, full=False), again)
