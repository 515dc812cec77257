"""Reconciliation: one record, taken up again for each pass through the source."""

from datetime import datetime, timedelta

from onceward import Model, Workflow
from onceward.lowlevel import Person, Submission, Work, attention, next_backoff
from scenarios.articles.phases import ReindexPhase as Phase

SCHEDULE = Person(id="schedule", name="The schedule")


class Counts(Model):
    seen: int = 0
    written: int = 0
    refused: int = 0
    """Handed to their own work, which reports them."""
    unreadable: int = 0


class ReindexData(Model):
    full: bool = False
    """Writes every article again, not only those that the index lacks."""
    cursor: str | None = None
    counts: Counts = Counts()
    first_unreadable: str | None = None
    moved_at: datetime | None = None


type Reindex = Work[ReindexData]

reindexes = Workflow("reindex", ReindexData, scenario="articles", starter=False)
REINDEX_ID = reindexes.id("reindex")


def admit(request: Submission, full: bool) -> Reindex:
    work = reindexes.new(REINDEX_ID, "Reconciliation", ReindexData(full=full), Phase.COMPARING, request)
    reindexes.begin(work, request.at)
    return work


def restart(work: Reindex, now: datetime, *, request: Submission, full: bool) -> None:
    """From the top, since a pass under way may be past what the caller wants repaired."""
    if request.input_id != work.input_id and not request.predates(work.entered_at):
        work.data = ReindexData(full=full or (work.data.full and not work.finished_at))
        work.resubmit(request, now)
        work.reopen(Phase.COMPARING, now, by=request.by)
        reindexes.begin(work, now)


def restart_if_due(work: Reindex, now: datetime, *, request: Submission, every: timedelta) -> None:
    if work.finished_at and now - work.finished_at >= every:
        restart(work, now, request=request, full=False)


def follow_page(
    work: Reindex, now: datetime, *, cursor: str | None, page: Counts, following: str | None, unreadable: str | None
) -> None:
    data = work.data
    if data.cursor != cursor:
        return
    data.counts = Counts(**{name: count + getattr(page, name) for name, count in data.counts})
    data.cursor, data.moved_at, data.first_unreadable = following, now, data.first_unreadable or unreadable
    attention.clear(work, now)
    work.resume_at(now)
    if following is None:
        work.conclude(not data.counts.unreadable, note=data.first_unreadable)


def wait(work: Reindex, now: datetime, *, least: timedelta, written: int = 0) -> None:
    """The cursor stays, so the page is compared again and only what is still missing is written."""
    since = work.budget_end(work.data.moved_at or work.entered_at, timedelta(0))
    work.data.counts.written += 0 if work.data.full else written
    work.resume_at(max(work.run.expected or now, next_backoff(since, now, least)))
    if now - since > timedelta(hours=1):
        attention.unreachable(work, now, "The source or the index has kept a page from finishing for an hour.")
