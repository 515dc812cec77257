"""A batch admits its rows, a slice at a time, as invoices of their own."""

from datetime import datetime

from onceward import Model, Workflow
from onceward.lowlevel import Work, optional
from scenarios.invoices.flow import source_file
from scenarios.invoices.invoice import RowError

CALLS_FOR_A_SLICE = 6
"""To Xero: a lookup, the drafts and the postings, for each of two groups."""


class BatchData(Model):
    document: str
    """The address of the upload."""
    rows: str
    """The address of the rows that could be read, one JSON line each."""
    errors: str
    """The address of the errors in the others."""
    total: int
    unreadable: int
    unused_columns: list[str] = optional([])
    offset: int = 0
    """Bytes of `rows` that have been dealt with."""
    admitted: int = 0
    duplicates: int = 0
    conflicts: int = 0

    @property
    def done(self) -> int:
        return self.admitted + self.duplicates + self.conflicts


class Slice(Model):
    """What became of some rows."""

    offset: int
    length: int
    admitted: int = 0
    duplicates: int = 0
    conflicts: list[RowError] = []


batches = Workflow(
    "batch",
    BatchData,
    scenario="invoices",
    starter=False,
    routes="scenarios.invoices.routes",
    keeps_documents_for_members=True,  # it holds the file that its invoices came in
)
batches.keeps(source_file)


def count(work: Work[BatchData], now: datetime, *, done: Slice) -> None:
    data = work.data
    if data.offset != done.offset:
        return  # another run has counted these rows
    data.offset += done.length
    data.admitted += done.admitted
    data.duplicates += done.duplicates
    data.conflicts += len(done.conflicts)
    if done.conflicts:
        work.attachments[f"conflicts|{done.offset:012}"] = {"errors": [error.as_json() for error in done.conflicts]}
    work.resume_at(now)
    if data.done + data.unreadable == data.total:
        work.conclude()
