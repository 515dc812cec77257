"""What a reviewer is told of the other invoices that share a mark with this one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from onceward.lowlevel import ABANDONED, Outcome, Work
from scenarios.invoices.flow import InvoiceData
from scenarios.invoices.likeness import Likeness
from scenarios.invoices.originals import originals

MOST_SHOWN = 5


def is_live(work: Work[InvoiceData]) -> bool:
    """It is in the books, or may be, or may yet be."""
    return not work.finished_at or work.succeeded or work.phase == ABANDONED


@dataclass
class Evidence:
    work_id: str
    ours: Likeness
    others: Mapping[str, Likeness]
    works: Mapping[str, Work[InvoiceData]]
    """It lacks those that are being admitted at this moment."""

    @cached_property
    def replaced(self) -> list[str]:
        return originals(self.ours, self.others, self._dead)

    @cached_property
    def alike(self) -> dict[str, str]:
        """By id, in what."""
        counting = (key for key in self.others if key not in self.replaced and self._matters(key))
        return {key: how for key in counting if (how := self.ours.resembles(self.others[key]))}

    @property
    def corrected_by(self) -> str | None:
        """A correction of it that came first."""
        with_ours = {**self.others, self.work_id: self.ours}
        corrections = {key for key, other in self.others.items() if other.invoice.is_correction and key in self.works}
        for key in sorted(corrections - self._dead - set(self.replaced)):
            rest = {other: each for other, each in with_ours.items() if other != key}
            if self.work_id in originals(self.others[key], rest, self._dead):
                return self._shown(key)
        return None

    def in_words(self) -> list[str]:
        repeats = (f"It may repeat {self._shown(key)}, which has {how}." for key, how in self.alike.items())
        return [*self._replacements(), *islice(repeats, MOST_SHOWN), *islice(self._references(), MOST_SHOWN)]

    def _replacements(self) -> Iterator[str]:
        for key in self.replaced:
            yield f"It replaces {self._shown(key)}, which is offset first if it has been posted."
            for credit, other in self.others.items():
                if (
                    other.invoice.is_credit
                    and other.refers_to(self.others[key])
                    and credit not in (key, *self._dead, *self.replaced)
                    and not (credit in self.works and self.works[credit].data.replaced_by)
                ):
                    then = "so it is not offset again" if other.credits_in_full(self.others[key]) else "which stays"
                    yield f"That has been credited by {self._shown(credit)}, {then}."
        if self.ours.invoice.is_correction and not (self.replaced or self.ours.invoice.is_credit):
            numbers = ", ".join(self.ours.invoice.corrected_numbers)
            yield f"It corrects {numbers}, which is not on record here. If the books hold that, void it first."

    def _references(self) -> Iterator[str]:
        for key, other in self.others.items():
            if key in self._dead or key in self.replaced:
                continue
            if self.ours.refers_to(other):
                is_gone = key in self.works and self.works[key].data.replaced_by
                fate = "a correction has offset already" if is_gone else "stays in the books beside it"
                yield f"It refers to {self._shown(key)}, which {fate}."
            elif other.invoice.is_correction and other.refers_to(self.ours) and key not in self.alike:
                yield f"Its number has been corrected by {self._shown(key)}."

    @cached_property
    def _dead(self) -> set[str]:
        return {key for key in self.others if key in self.works and not is_live(self.works[key])}

    def _matters(self, key: str) -> bool:
        """One that a person rejected does, or that could be undone by sending it under another number."""
        decisions = (each.decision for each in self.works[key].approvals) if key in self._dead else ()
        return key not in self._dead or any(each and each.outcome is Outcome.REJECTED for each in decisions)

    def _shown(self, key: str) -> str:
        return f"{self.others[key].invoice} ({key})"
