"""A first load of 10,000 articles into real OpenSearch, beside a bare `helpers.bulk` loop over the same source."""

import random
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from importlib import import_module

import httpx
from opensearchpy import OpenSearch, helpers

from benchmarks import sides
from benchmarks.scale import seconds
from onceward.domain.base import Json
from onceward.local.stack import Host
from scenarios.articles.local.cms import TOKEN

COUNT = 10_000


def _listing(url: str) -> Iterator[Json]:
    with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as http:
        query: Json = {"limit": 500}
        while query.get("cursor", True):
            page = http.get(f"{url}/cms/articles", params=query).json()
            yield from ({"_index": "bare", "_id": item["id"], "_source": item} for item in page["items"])
            query["cursor"] = page["next"]


def reindex() -> Json:
    words = [f"{random.getrandbits(24):x}" for _ in range(5000)]
    articles = [
        {
            "id": f"a{n}",
            "generation": 1,
            "revision": random.randint(1, 99),
            "content": {"title": "T", "body": " ".join(random.choices(words, k=150))},
        }
        for n in range(COUNT)
    ]
    with (
        import_module("tests.services.opensearch").opensearch() as url,
        sides.product(Host.EMBEDDED, {"ONCEWARD_SEARCH_URL": url, "ONCEWARD_SEARCH_RECONCILE_EVERY": "0"}) as stack,
        closing(OpenSearch(url, timeout=60)) as index,
    ):
        stack.sandbox.call("POST", "articles", json=articles)
        operator, ours, theirs = stack.client("operator", "articles.operate"), [], []
        for _ in range(3):
            theirs.append(seconds(lambda: helpers.bulk(index, _listing(stack.sandbox.url))))
            started = datetime.now().astimezone()
            done = operator.wait(operator.start("reconciliations")["workId"], "done", seconds=300)
            assert done["details"]["counts"]["written"] == COUNT
            ours.append((datetime.fromisoformat(done["finishedAt"]) - started).total_seconds())
            index.indices.delete(index="bare,articles-store")
    ratio = min(theirs) / min(ours)
    return {
        "seconds": min(ours),
        "bare": min(theirs),
        "ratio": ratio,
        "target": "at least half its speed",
        "met": ratio >= 0.5,
    }
