"""Reconciliation: one record, taken up again for each pass through the source."""

from datetime import datetime, timedelta

from onceward.domain import attention
from onceward.domain.base import Model
from onceward.domain.people import Person
from onceward.domain.phases import ReindexPhase as Phase
from onceward.domain.work import Kind, Request, Work, widening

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

REINDEX = Kind("reindex", "articles", Work[ReindexData])
REINDEX_ID = REINDEX.id("reindex")


def admit(request: Request, full: bool) -> Reindex:
    return REINDEX.new(REINDEX_ID, "Reconciliation", ReindexData(full=full), Phase.COMPARING, request)


def restart(work: Reindex, now: datetime, *, request: Request, full: bool) -> None:
    """From the top, since a pass under way may be past what the caller wants repaired."""
    if request.input_id != work.input_id and not request.predates(work.entered_at):
        work.data = ReindexData(full=full or (work.data.full and not work.finished_at))
        work.input_id, work.requester, work.attention = request.input_id, request.by, None
        work.reopen(Phase.COMPARING, now, by=request.by)


def restart_if_due(work: Reindex, now: datetime, *, request: Request, every: timedelta) -> None:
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
    work.rest(now)
    if following is None:
        work.finish(Phase.RECONCILED, now, succeeded=not data.counts.unreadable, note=data.first_unreadable)


def wait(work: Reindex, now: datetime, *, least: timedelta, written: int = 0) -> None:
    """The cursor stays, so the page is compared again and only what is still missing is written."""
    since = work.budget_end(work.data.moved_at or work.entered_at, timedelta(0))
    work.data.counts.written += 0 if work.data.full else written
    work.rest(max(work.run.expected or now, widening(since, now, least)))
    if now - since > timedelta(hours=1):
        attention.unreachable(work, now, "The source or the index has kept a page from finishing for an hour.")
