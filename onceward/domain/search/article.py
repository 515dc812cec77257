"""An article's record and transitions."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from onceward.domain import attention
from onceward.domain.base import Json, Model
from onceward.domain.people import Person
from onceward.domain.phases import ArticlePhase as Phase
from onceward.domain.records import Doubt, Watermark
from onceward.domain.resolutions import ABANDONED
from onceward.domain.work import Kind, Request, Work, widening

WRITE = "write"
REVISION_BITS = 48
SOURCE = Person(id="cms", name="The CMS")
LAG_REPORTED_AFTER = timedelta(hours=1)

ArticleId = Annotated[str, Field(min_length=1, max_length=1000)]


class Notice(Model):
    """The bounds are those within which generation and revision fit OpenSearch's one 63-bit version."""

    model_config = ConfigDict(extra="ignore")

    id: ArticleId
    generation: Annotated[int, Field(strict=True, ge=0, lt=2**14)]
    revision: Annotated[int, Field(strict=True, ge=0, lt=2**REVISION_BITS)]

    @property
    def version(self) -> int:
        """Higher for every revision of a later generation, and never 0, which stands for none."""
        return (self.generation << REVISION_BITS) + self.revision + 1


class Snapshot(Notice):
    deleted: bool = False
    content: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.content is None and not self.deleted:
            raise ValueError("has no content, and is not deleted")
        return self


def shown(version: int) -> Json | None:
    generation, revision = divmod(version - 1, 2**REVISION_BITS)
    return {"generation": generation, "revision": revision} if version else None


class ArticleData(Model):
    id: str
    observed: int = 0
    applied: int = 0
    pause: timedelta = timedelta(0)
    written_at: datetime | None = None


type Article = Work[ArticleData]

ARTICLE = Kind("article", "articles", Work[ArticleData])


def work_id(article_id: str) -> str:
    return ARTICLE.id(article_id, article_id)  # found whatever the case, but told apart by it


def admit(article_id: str, now: datetime) -> Article:
    """A record with nothing to do, for the first notice to reopen."""
    request = Request(input_id="0", by=SOURCE, at=now)
    work = ARTICLE.new(work_id(article_id), article_id[:255], ArticleData(id=article_id), Phase.IN_SYNC, request)
    work.finished_at, work.succeeded, work.run.number = now, True, 0
    return work


def hear(work: Article, now: datetime, *, version: int, coalesce: timedelta, missing: bool = False) -> None:
    """`missing` says that the index was seen to lack this version, whatever was applied before."""
    data = work.data
    if missing and work.phase == ABANDONED and version == data.observed:
        return  # an operator has given up on this very revision
    if missing and data.applied >= version:
        data.applied = 0
    if version <= data.applied:
        return
    if work.finished_at:
        # Starting from what was applied also forgets a revision that was abandoned because it never existed.
        data.observed, work.input_id = version, str(version)
        work.next_round(now)
        recent = data.written_at is not None and now - data.written_at < 2 * data.pause
        data.pause = min(2 * data.pause, 32 * coalesce) if recent else coalesce
        work.reopen(Phase.BEHIND, now)
        work.rest(now + data.pause)
        return
    data.observed = max(data.observed, version)
    if work.run.expected is None or work.run.expected > now + 32 * coalesce:
        work.wake(now)  # otherwise a pass is near, and will see this


def prepare(work: Article, now: datetime, *, snapshot: Snapshot | None, least: timedelta) -> bool:
    """Whether the snapshot should be written. A write of another version is dropped: the index fences it."""
    if snapshot is None or snapshot.version <= work.data.applied:
        _settle(work, now, least)
        return False
    if WRITE in work.effects and work.effects[WRITE].request["version"] != snapshot.version:
        work.next_round(now)
        attention.clear(work, now)
    return True


def follow_write(work: Article, now: datetime, *, least: timedelta, coalesce: timedelta) -> None:
    data, effect = work.data, work.effects[WRITE]
    if effect.watermark is Watermark.REFUSED and data.observed > effect.request["version"]:
        _settle(work, now, least)  # a later revision has been announced, and may be the correction
        return
    if effect.watermark is Watermark.REFUSED:
        known, check = f"The index refused it: {effect.last_answer}", "Correct the article, or the index's mapping."
        attention.call(work, now, Doubt.INTERVENTION, "document_refused", known=known, check=check, effect=WRITE)
        work.rest(now + LAG_REPORTED_AFTER)  # a corrected revision's notice may be lost
        return
    assert effect.receipt
    data.applied, data.written_at = max(data.applied, effect.receipt["version"]), now
    data.observed = max(data.observed, data.applied)
    _settle(work, now, least)
    if not work.finished_at:
        data.pause = min(2 * data.pause, 32 * coalesce)
        work.rest(now + data.pause)


def _last_moved(work: Article) -> datetime:
    return work.budget_end(max(work.entered_at, work.data.written_at or work.entered_at), timedelta(0))


def _settle(work: Article, now: datetime, least: timedelta) -> None:
    """Ends in the commit that compares, so a notice either comes before and is seen, or after and reopens."""
    if work.data.applied >= work.data.observed:
        attention.clear(work, now)
        work.finish(Phase.IN_SYNC, now, succeeded=True)
        return
    since = _last_moved(work)
    work.rest(widening(since, now, least))
    if now - since > LAG_REPORTED_AFTER and not work.attention:
        known = f"The source announced {shown(work.data.observed)} and still doesn't serve it."
        check = "Look at the source. Abandon if that revision will never exist."
        attention.call(work, now, Doubt.INTERVENTION, "source_behind", known=known, check=check, resolutions=[])
