"""The end-to-end tests of index sync, with real OpenSearch behind the sandbox's faults."""

import httpx
import pytest

from onceward import Refused
from onceward.kit import SECRET
from onceward.lowlevel import Sent
from scenarios.articles.article import Snapshot
from scenarios.articles.opensearch import SearchIndex
from scenarios.articles.settings import SearchSettings
from tests.e2e.test_articles import *  # noqa: F403
from tests.services.opensearch import opensearch
from tests.support import unique


@pytest.fixture(scope="module")
def upstream():
    with opensearch() as url:
        yield url


own_client = pytest.mark.filterwarnings("ignore:enable_cleanup_closed")  # which opensearch-py passes to aiohttp
CONTENTS = [
    {"subtitle": "2026-12-01", "rating": 4, "more": {"seen": "2026/12/01", "share": 0.5}},
    {"subtitle": "How to start", "rating": "unrated", "more": {"seen": "never", "share": "half"}},
    {"subtitle": 7, "rating": 4.5, "draft": True, "added": "2027-01-01"},
    {"draft": "perhaps", "added": "yesterday", "rating": 10**30},
]


@pytest.fixture
async def index_at(upstream):
    def make(alias, **more):
        unused = {"source_url": upstream, "source_token": "unused", "notice_secret": SECRET}
        made.append(SearchIndex(SearchSettings(url=upstream, alias=alias, **unused, **more)))
        return made[-1]

    made = []
    yield make
    for index in made:
        await index.aclose()


async def write(index, number, content):
    return await index.write(Snapshot(id=f"a{number}", generation=1, revision=1, content=content))


@own_client
@pytest.mark.parametrize("made_by", ["now", "0.2.0"])
async def test_no_field_s_first_value_keeps_later_articles_out(upstream, index_at, made_by):
    index = index_at(alias := unique("mapping"))
    if made_by == "0.2.0":
        first = {"properties": {"content": {"properties": {"title": {"type": "text"}}}}}
        async with httpx.AsyncClient(trust_env=False) as http:
            made = await http.put(f"{upstream}/{alias}-store", json={"mappings": first, "aliases": {alias: {}}})
            made.raise_for_status()
    assert [type(await write(index, *each)) for each in enumerate(CONTENTS)] == [Sent] * 4


@own_client
async def test_a_team_s_own_mapping_is_kept(index_at):
    index = index_at(unique("mapping"), content_mapping={"properties": {"subtitle": {"type": "date"}}})
    assert [type(await write(index, *each)) for each in enumerate(CONTENTS[:2])] == [Sent, Refused]
