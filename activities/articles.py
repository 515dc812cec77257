from functools import partial

import azure.durable_functions as df

from activities.step import step
from onceward.domain.phases import ArticlePhase as Phase
from onceward.domain.search import article
from onceward.domain.search.article import ARTICLE, WRITE, ArticleData
from onceward.domain.step import Extras
from onceward.ledger.turn import Turn
from onceward.services import Services
from onceward.settings.search import SearchSettings

blueprint = df.Blueprint()


@step(blueprint, ARTICLE, Phase.BEHIND)
async def sync_article(turn: Turn[ArticleData], app: Services) -> Extras:
    """Writes whatever the source has now, which covers every notice so far with one write."""
    least, coalesce = turn.first_retry, app.load(SearchSettings).coalesce
    fetched = await turn.read(app.cms.fetch(turn.work.data.id), least)
    prepare = partial(article.prepare, snapshot=fetched.snapshot if fetched else None, least=least)
    if fetched and fetched.snapshot:
        await turn.perform(
            WRITE,
            app.index.writing(fetched.snapshot),
            request={"version": fetched.snapshot.version},
            authority="source",
            allowed=prepare,
            then=partial(article.follow_write, least=least, coalesce=coalesce),
        )
    elif fetched:
        await turn.change(prepare)
    return {"marks": [turn.work.data.observed, turn.work.data.applied]}
