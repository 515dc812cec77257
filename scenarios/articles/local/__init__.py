"""Search-index sync, locally."""

from onceward.kit import SECRET, TIMEOUT, Kit, Stack
from scenarios.articles.local import cms
from scenarios.articles.local.opensearch import OpenSearch
from scenarios.articles.local.stories import STORIES


def _seed(stack: Stack, series: str) -> dict[str, str]:
    for name, title in (("welcome", "Welcome"), ("broken", {"not": "text"})):
        article = {"id": f"{name}-{series}", "generation": 1, "revision": 1, "content": {"title": title}}
        stack.sandbox.call("POST", "articles", json=[article])
        stack.client("cms").http.post("webhooks/cms", **cms.notice(article)).raise_for_status()
    return {}


KIT = Kit(
    twins=lambda stage: [*cms.routes(stage.world), *OpenSearch(stage.world, stage.session).routes()],
    settings=lambda url: {
        "ONCEWARD_SEARCH_URL": f"{url}/search",
        "ONCEWARD_SEARCH_SOURCE_URL": f"{url}/cms",
        "ONCEWARD_SEARCH_SOURCE_TOKEN": cms.TOKEN,
        "ONCEWARD_SEARCH_NOTICE_SECRET": SECRET,
    },
    stories=STORIES,
    drill_settings=lambda _: {
        "ONCEWARD_SEARCH_TIMEOUT": str(TIMEOUT),
        "ONCEWARD_SEARCH_COALESCE": "0.1",
        "ONCEWARD_SEARCH_RECONCILE_EVERY": "0",
    },
    outages=["^/search/", "^/cms/"],
    seed=_seed,
    verbs="scenarios.articles.local.verbs",
)
