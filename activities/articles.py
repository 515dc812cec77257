from functools import partial

from onceward.lowlevel import StepContext
from scenarios.articles import article
from scenarios.articles.article import WRITE, ArticleData, articles
from scenarios.articles.phases import ArticlePhase as Phase
from scenarios.articles.providers import cms, index
from scenarios.articles.settings import SearchSettings


@articles.activity(Phase.BEHIND)
async def sync_article(ctx: StepContext[ArticleData]) -> None:
    """Writes whatever the source has now, which covers every notice so far with one write."""
    least, coalesce = ctx.first_retry, SearchSettings.get().coalesce
    fetched = await ctx.read(cms().fetch(ctx.work.data.id), least)
    prepare = partial(article.prepare, snapshot=fetched.snapshot if fetched else None, least=least)
    if fetched and fetched.snapshot:
        await ctx.perform(
            WRITE,
            index().writing(fetched.snapshot),
            request={"version": fetched.snapshot.version},
            authority="source",
            allowed=prepare,
            then=partial(article.follow_write, least=least, coalesce=coalesce),
        )
    elif fetched:
        await ctx.change(prepare)


@articles.activity(Phase.BEHIND)
async def close_article(ctx: StepContext[ArticleData]) -> None:
    await ctx.change(article.close)


@articles.check("source")
async def read_a_page() -> None:
    await cms().page(None)


@articles.check("index")
async def read_a_version() -> None:
    await index().versions(["doctor"])
