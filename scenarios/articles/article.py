"""An article's record and transitions."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from onceward import Model
from onceward.lowlevel import (
    Doubt,
    Json,
    Person,
    StateMachine,
    Submission,
    Watermark,
    Work,
    attention,
    journal,
    next_backoff,
)
from scenarios.articles.phases import ArticlePhase as Phase
from scenarios.articles.settings import SearchSettings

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

articles = StateMachine(
    "article", ArticleData, settings=[SearchSettings], routes="scenarios.articles.routes", paths=["reconciliations"]
)


def work_id(article_id: str) -> str:
    return articles.id(article_id, article_id)  # found whatever the case, but told apart by it


def admit(article_id: str, now: datetime) -> Article:
    """A record with nothing to do, for the first notice to reopen."""
    request = Submission(input_id="0", by=SOURCE, at=now)
    work = articles.new(work_id(article_id), article_id[:255], ArticleData(id=article_id), Phase.IN_SYNC, request)
    work.finished_at, work.succeeded, work.run.number = now, True, 0
    return work


def hear(work: Article, now: datetime, *, version: int, coalesce: timedelta, missing: bool = False) -> None:
    """`missing` says that the index was seen to lack this version, whatever was applied before."""
    data = work.data
    if missing and work.finished_at and not work.succeeded and version == data.observed:
        return  # an operator has given up on this very revision
    if missing and data.applied >= version:
        data.applied = 0
        work.next_round(now)
    if version <= data.applied:
        return
    if work.finished_at:
        # Starting from what was applied also forgets a revision that was abandoned because it never existed.
        data.observed, work.input_id = version, str(version)
        work.next_round(now)
        recent = data.written_at is not None and now - data.written_at < 2 * data.pause
        data.pause = min(2 * data.pause, 32 * coalesce) if recent else coalesce
        work.reopen(Phase.BEHIND, now)
        work.resume_at(now + data.pause)
        _mark(work)
        return
    data.observed = max(data.observed, version)
    if work.run.expected is None or work.run.expected > now + 32 * coalesce:
        work.wake(now)  # otherwise a pass is near, and will see this


def prepare(work: Article, now: datetime, *, snapshot: Snapshot | None, least: timedelta) -> bool:
    """Whether the snapshot should be written. A write of another version is dropped: the index fences it."""
    if snapshot is None or snapshot.version <= work.data.applied:
        _mark(work)
        _wait_for_the_source(work, now, least)
        return False
    if WRITE in work.effects and work.effects[WRITE].request["version"] != snapshot.version:
        work.next_round(now)
        attention.clear(work, now)
    return True


def follow_write(work: Article, now: datetime, *, least: timedelta, coalesce: timedelta) -> None:
    data, effect = work.data, work.effects[WRITE]
    if effect.watermark is Watermark.REFUSED and data.observed > effect.request["version"]:
        _wait_for_the_source(work, now, least)  # a later revision has been announced, and may be the correction
        return
    if effect.watermark is Watermark.REFUSED:
        check = "Correct the article, or the index's mapping."
        journal.report_refusal(work, now, WRITE, reason="document_refused", known="The index refused it", check=check)
        work.resume_at(now + LAG_REPORTED_AFTER)  # a corrected revision's notice may be lost
        return
    assert effect.receipt
    data.applied, data.written_at = max(data.applied, effect.receipt["version"]), now
    data.observed = max(data.observed, data.applied)
    _mark(work)
    if data.applied < data.observed:
        data.pause = min(2 * data.pause, 32 * coalesce)
        work.resume_at(now + data.pause)


def close(work: Article, now: datetime) -> None:
    """Ends in the commit that compares, so a notice either comes before and is seen, or after and reopens."""
    _mark(work)
    if work.data.applied >= work.data.observed:
        attention.clear(work, now)
        work.finish(Phase.IN_SYNC, now, succeeded=True)


def _mark(work: Article) -> None:
    """For the controller's entity. Within a round both versions only rise."""
    work.run.marks = [work.round, work.data.observed, work.data.applied]


def _last_moved(work: Article) -> datetime:
    return work.budget_end(max(work.entered_at, work.data.written_at or work.entered_at), timedelta(0))


def _wait_for_the_source(work: Article, now: datetime, least: timedelta) -> None:
    if work.data.applied >= work.data.observed:
        work.resume_at(now)
        return
    since = _last_moved(work)
    work.resume_at(next_backoff(since, now, least))
    if now - since > LAG_REPORTED_AFTER and not work.attention:
        known = f"The source announced {shown(work.data.observed)} and still doesn't serve it."
        check = "Look at the source. Abandon if that revision will never exist."
        attention.open(work, now, Doubt.INTERVENTION, "source_behind", known=known, check=check, resolutions=[])
