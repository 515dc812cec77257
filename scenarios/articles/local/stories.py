from functools import partial

from onceward.kit import Actor, Json, Scene, Story
from scenarios.articles.local.cms import notice


def _edit(actor: Actor, revision: int) -> Json:
    article = {"id": actor.tag, "generation": 1, "revision": revision, "content": {"title": "Title"}}
    actor.sandbox.call("POST", "articles", json=[article])
    return article


def _reconcile(actor: Actor) -> None:
    """No notice is sent."""
    _edit(actor, 12)
    actor.wait(actor.start("reconciliations", {}))


def _announce(actor: Actor, article: Json) -> bool:
    return actor.requester.http.post("webhooks/cms", **notice(article)).is_success


def _publish(actor: Actor) -> None:
    for revision in (12, 13):
        actor.until(partial(_announce, actor, _edit(actor, revision)))
        actor.wait(actor.until(lambda: actor.requester.call("GET", f"articles/{actor.tag}"))["workId"])


def _index_write(entry: Json) -> str | None:
    """A write that the fence lets through twice, or after a later one, shows as a duplicate."""
    return f"revision {entry['revision']}" if entry["event"] == "search.write" and entry["status"] < 300 else None


_LATE = Scene(
    "A write of revision 12 is held up until after revision 13. The index's fence turns it away.",
    "delivered late",
    "POST search",
)

STORIES = [
    Story("article", "articles", _publish, lambda _: ["revision 12", "revision 13"], _index_write, scene=_LATE),
    Story("reconciled", "articles", _reconcile, lambda _: ["revision 12"], _index_write, weight=1, alone=True),
]
