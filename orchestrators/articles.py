from contextlib import suppress

from durabletask import task
from durabletask.entities import EntityInstanceId

from activities.articles import close_article, sync_article
from activities.reindex import compare_pages
from entities.articles import VERSIONS
from onceward import Run, Steps
from onceward.lowlevel import Driver, Tasks
from scenarios.articles.article import articles
from scenarios.articles.phases import ArticlePhase, ReindexPhase
from scenarios.articles.reindex import reindexes

PASSES = 5


@articles.orchestrator
def article(run: Driver) -> Tasks[None]:
    """After its passes, a controller whose article is still behind continues as new."""
    for _ in range(PASSES):
        if not run.at(ArticlePhase.BEHIND):
            return
        observed, applied = yield from versions(run)
        if applied < observed:
            yield from run.do(sync_article)
        else:
            yield from run.do(close_article)  # which leaves it open if a notice has just come


def versions(run: Driver) -> Tasks[list[int]]:
    marks = run.checkpoint.get("marks") or [0, 0, 0]
    with suppress(task.TaskFailedError):  # an entity call has no retry policy, and the marks alone will do
        marks = yield run.ctx.call_entity(EntityInstanceId(VERSIONS, run.checkpoint["work_id"]), "merge", marks)
    run.ctx.set_custom_status({"observed": marks[1], "applied": marks[2]})
    return marks[1:]


@reindexes.orchestrator
def reindex(run: Run) -> Steps[str]:
    every_article_was_readable = yield from run.do(compare_pages)
    return ReindexPhase.RECONCILED if every_article_was_readable else run.failed(ReindexPhase.RECONCILED)
