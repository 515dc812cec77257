"""Takes a notice in, from the CMS or from reconciliation."""

from datetime import timedelta
from functools import partial

from onceward.lowlevel import Engine, Message, Record, dispatch, services, utcnow
from scenarios.articles import article
from scenarios.articles.article import ArticleData, Notice, articles


async def open_article(article_id: str) -> Record[ArticleData]:
    ledger = services().ledger
    found = await ledger.find(article.work_id(article_id), articles.record)
    return found or (await ledger.create(article.admit(article_id, utcnow())))[0]


async def receive_notice(engine: Engine, message_id: str, notice: Notice, coalesce: timedelta) -> None:
    run_before = 0

    async def load() -> Record[ArticleData]:
        nonlocal run_before
        record = await open_article(notice.id)
        run_before = record.work.run.number
        return record

    async def follow_up(record: Record[ArticleData]) -> None:
        if record.work.run.number != run_before:
            await dispatch.start(engine, record.work)
        else:
            await dispatch.wake(engine, record)

    hear = partial(article.hear, version=notice.version, coalesce=coalesce)
    message = Message("cms", message_id, {"generation": notice.generation, "revision": notice.revision}, hear)
    await services().inbox.receive(article.work_id(notice.id), message, load, follow_up)
