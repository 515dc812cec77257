"""Index sync, judged on the index. tests/services runs these against real OpenSearch too."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest

from onceward.local.waiting import until
from scenarios.articles.article import Notice
from scenarios.articles.local.cms import notice
from tests.support import history, refused, unique


class Site:
    def __init__(self, sandbox, client):
        self.sandbox, self.client = sandbox, client
        self.index = httpx.Client(base_url=f"{sandbox.url}/search/", trust_env=False)

    def edit(self, name, revision, generation=1, **fields):
        article = {"id": name, "generation": generation, "revision": revision, "content": {"title": f"r{revision}"}}
        self.sandbox.call("POST", "articles", json=[article | fields])
        return article

    def tell(self, article, message_id=None):
        return self.client.http.post("webhooks/cms", **notice(article, message_id)).status_code

    def publish(self, name, revision, **fields):
        assert self.tell(self.edit(name, revision, **fields)) == 204

    def status(self, name):
        if "%" in name:
            return self.client.call("GET", "articles", params={"id": name})
        return self.client.call("GET", f"articles/{quote(name, safe='')}")

    def synced(self, name):
        return self.client.wait(self.status(name)["workId"], "in_sync")

    def shown(self, name):
        """What a search finds, as (generation, revision)."""
        self.index.post("articles/_refresh")
        hits = self.index.post("articles/_search", json={"query": {"term": {"id": name}}}).json()["hits"]["hits"]
        return [(hit["_source"]["generation"], hit["_source"]["revision"]) for hit in hits]

    def writes(self, name, **facts):
        return self.sandbox.log("search.write", id=name, **facts)

    def hold_write(self, name, revision):
        held = self.sandbox.fault("hold", when="before", path="/_bulk", contains=[name])
        self.publish(name, revision)
        held.wait()
        return held

    def reconcile(self, **body):
        return self.client.wait(self.client.start("reconciliations", body)["workId"], "done")["details"]["counts"]


@pytest.fixture
def upstream():
    return None


@pytest.fixture
def site(sandbox, operator, upstream):
    sandbox.turn(search_upstream=upstream)
    site = Site(sandbox, operator)
    with site.index:
        site.publish(name := unique("first"), 1)
        site.synced(name)
        yield site


@pytest.fixture
def name():
    return unique("article")


def test_a_held_write_of_12_cannot_undo_13(site, name):
    held = site.hold_write(name, 12)
    site.publish(name, 13)
    site.synced(name)
    held.release()
    assert until(lambda: site.writes(name, revision=12), "the late write")[0]["status"] == 409
    assert site.shown(name) == [(1, 13)]


def test_a_deleted_article_stays_hidden_until_it_is_recreated(site, sandbox, name):
    site.index.put("articles-store/_settings", json={"index.gc_deletes": "0s"}).raise_for_status()
    held = site.hold_write(name, 12)
    site.publish(name, 13, deleted=True, content=None)
    site.synced(name)
    sandbox.turn(clock_ahead=120)
    assert site.shown(name) == []
    held.release()
    until(lambda: site.writes(name, revision=12), "the late write")
    assert site.shown(name) == []
    site.publish(name, 1, generation=2)
    site.synced(name)
    assert site.shown(name) == [(2, 1)]


def test_the_entity_carries_the_versions_from_one_controller_to_the_next(stack, site, name):
    site.publish(name, 7)
    work_id = site.synced(name)["workId"]
    until(lambda: "executioncompleted" in repr(history(stack, work_id)).lower(), "the first controller to end")
    site.publish(name, 8)
    seven, eight = (Notice(id=name, generation=1, revision=revision).version for revision in (7, 8))
    until(lambda: re.search(rf"{eight},\s*{seven}", repr(history(stack, f"{work_id}-2"))), "the entity's answer")


def test_a_409_for_our_own_lost_write_counts_as_applied(site, sandbox, name):
    sandbox.fault("drop", path="/_bulk", contains=[name])
    site.publish(name, 5)
    assert site.synced(name)["details"]["applied"] == {"generation": 1, "revision": 5}
    assert [write["status"] for write in site.writes(name)] == [201, 409]


def test_a_source_that_lags_is_asked_again_and_nothing_is_confirmed_early(site, sandbox, name):
    third_look = sandbox.fault("hold", path="/cms/article", contains=[name], skip=2)
    site.tell(site.edit(name, 1) | {"revision": 2})
    third_look.wait()
    status = site.status(name)
    assert (status["observed"]["revision"], status["applied"]["revision"], status["inSync"]) == (2, 1, False)
    site.edit(name, 2)
    third_look.release()
    site.synced(name)
    assert site.shown(name) == [(1, 2)]


def test_in_bulk_a_busy_item_is_retried_and_a_malformed_one_reported(site, sandbox, operator):
    busy, malformed, sound = (unique(word) for word in ("busy", "malformed", "sound"))
    for each in (busy, sound):
        site.edit(each, 1)
    site.edit(malformed, 1, content={"title": {"not": "text"}})
    sandbox.turn(search_busy=[busy])
    work_id = operator.start("reconciliations")["workId"]
    until(lambda: site.writes(busy, status=429), "the busy answer")
    sandbox.turn(search_busy=None)
    assert operator.wait(work_id, "done")["details"]["counts"]["refused"] == 1
    assert operator.wait(site.status(malformed)["workId"], "attention")["attention"]["reason"] == "document_refused"
    assert (site.shown(busy), site.shown(sound), site.shown(malformed)) == ([(1, 1)], [(1, 1)], [])
    site.publish(malformed, 2)
    assert site.synced(malformed)["attention"] is None


@pytest.mark.parametrize("odd", ["a/b#c?d@e f", "@", "статья/記事", "100%2F", "語" * 490])
def test_any_id_and_a_large_revision_work(site, odd):
    name = odd + unique("")
    site.publish(name, 2**31 + 7)
    site.synced(name)
    assert site.shown(name) == [(1, 2**31 + 7)]


def test_a_notice_that_cannot_be_fenced_or_is_not_signed_is_refused(site, name):
    for wrong in ({"revision": 2**48}, {"revision": -1}, {"revision": "7"}, {"revision": 1.5}, {"generation": 2**14}):
        assert site.tell({"id": name, "generation": 1, "revision": 1} | wrong) == 422
    forged = notice({"id": name, "generation": 1, "revision": 1}) | {"content": b'{"id": "other"}'}
    assert site.client.http.post("webhooks/cms", **forged).status_code == 401
    assert refused(site.status, name).status == 404


def test_reconciliation_loads_a_lost_index_page_by_page(site, sandbox, name):
    site.publish(name, 3)
    site.synced(name)
    site.edit(gone := unique("gone"), 2, deleted=True, content=None)
    for _ in range(8):
        site.edit(unique("long"), 1, content={"body": "word " * 400})
    site.index.delete("articles-store").raise_for_status()
    sandbox.turn(cms_page=4, search_max_bytes=3500)
    total = len(sandbox.state("articles"))
    assert site.reconcile()["written"] == total
    assert (site.shown(name), site.shown(gone)) == ([(1, 3)], [])
    assert [site.reconcile(full=full)["written"] for full in (False, True)] == [0, total]


@pytest.mark.parametrize("seed", [1, 2])
def test_any_order_repetition_and_loss_of_notices_converges(stack, site, seed):
    chance, names = random.Random(seed), [unique("p") for _ in range(6)]
    latest, unsent = dict.fromkeys(names, (1, 0, False)), []
    for turn in range(60):
        name = chance.choice(names)
        generation, revision, deleted = latest[name]
        latest[name] = (generation + 1, 1, False) if deleted else (generation, revision + 1, chance.random() < 0.2)
        article = site.edit(name, latest[name][1], latest[name][0], deleted=latest[name][2])
        unsent += [(article, unique("msg"))] * chance.choice([0, 1, 1, 2])
        chance.shuffle(unsent)
        while unsent and chance.random() < 0.5:
            site.tell(*unsent.pop())
        if turn in (20, 45):
            stack.kill_worker()
    until(lambda: site.client.http.get("health").is_success, "the worker")
    site.reconcile()
    for name, (generation, revision, deleted) in latest.items():
        assert site.shown(name) == ([] if deleted else [(generation, revision)])
        versions = [(write["generation"], write["revision"]) for write in site.writes(name) if write["status"] < 300]
        assert versions == sorted(versions)


@pytest.mark.settings(search_coalesce=1)
@pytest.mark.long
def test_a_thousand_notices_cost_at_most_ten_writes(site, name):
    def edit_and_tell(revision):
        return site.tell(
            site.edit(name, revision) if revision % 20 == 0 else {"id": name, "generation": 1, "revision": revision}
        )

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(edit_and_tell, range(1, 1001))) == {204}
    site.edit(name, 1000)
    site.synced(name)
    assert site.shown(name) == [(1, 1000)]
    assert len(site.writes(name)) <= 10
