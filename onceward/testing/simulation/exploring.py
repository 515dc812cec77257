"""Many schedules: which subject each seed plays, and how a failure is made small."""

import gc
import random
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from multiprocessing import get_context

from onceward.local.processes import CannotStart
from onceward.testing.simulation.schedule import Schedule
from onceward.testing.simulation.subjects import Selection, Subject, subjects_of
from onceward.testing.simulation.trial import Result, play

_SLICE = 50
_SHRINKING_RUNS = 150


@dataclass(frozen=True)
class Failure:
    subject: str
    seed: int
    findings: dict[str, list[str]]
    timeline: list[str]

    def __str__(self) -> str:
        found = (f"  {kind}: {what}" for kind, each in self.findings.items() for what in dict.fromkeys(each))
        return "\n".join([f"{self.subject}, seed {self.seed}:", *found, *self.timeline])


@dataclass
class Report:
    schedules: Counter[str] = field(default_factory=Counter)
    """By subject."""
    faults: int = 0
    seconds: float = 0
    """Of virtual time."""
    failures: list[Failure] = field(default_factory=list)

    def add(self, other: Report) -> None:
        self.schedules += other.schedules
        self.faults, self.seconds = self.faults + other.faults, self.seconds + other.seconds
        self.failures += other.failures


def explore_in_parallel(selection: Selection, seeds: range, jobs: int) -> Generator[Report]:
    """A report for each slice of the seeds, in order."""
    subjects_of(selection)  # so that a mistake shows before any process starts
    slices = [seeds[start : start + _SLICE] for start in range(0, len(seeds), _SLICE)]
    if min(jobs, len(slices)) == 1:
        yield from map(partial(_explore_slice, selection), slices)
        return
    pool = ProcessPoolExecutor(min(jobs, len(slices)), get_context("spawn"))
    try:
        yield from pool.map(partial(_explore_slice, selection), slices)
    finally:
        pool.shutdown(cancel_futures=True)


def _explore_slice(selection: Selection, seeds: range) -> Report:
    report = explore(subjects_of(selection), seeds)
    _set_aside_what_is_loaded()
    return report


@cache
def _set_aside_what_is_loaded() -> None:
    """The SDKs would be walked at every collection. Only once, since what is frozen is never freed."""
    gc.collect()
    gc.freeze()


def explore(subjects: Sequence[Subject], seeds: Iterable[int]) -> Report:
    """It stops at the first failure."""
    report, weights = Report(), [subject.story.weight for subject in subjects]
    for seed in seeds:
        (subject,) = random.Random(f"subject {seed}").choices(subjects, weights)
        schedule = Schedule.drawn(seed, _clean_run(subject).calls, _clean_run(subject).sends)
        result = _play(subject, schedule)
        report.add(Report(Counter([subject.story.name]), result.faults, result.seconds))
        if result.findings:
            result = _shrunk(subject, schedule, result)
            report.failures.append(Failure(subject.story.name, seed, result.findings, result.trace.told()))
            break
    return report


@cache
def _clean_run(subject: Subject) -> Result:
    result = play(subject, Schedule(0))
    if refused := [cause for cause in result.findings.get("stuck", []) if "was refused" in cause]:
        raise CannotStart(f"{subject.story.name}: {refused[0]}")
    return result


def _play(subject: Subject, schedule: Schedule) -> Result:
    return play(subject, schedule, needs_a_decision=_clean_run(subject).has_decided)


def _shrunk(subject: Subject, schedule: Schedule, result: Result) -> Result:
    """The run with the fewest and shortest faults that still has a finding of the same kind."""
    tried = {schedule}
    while True:
        for simpler in schedule.simpler():
            if simpler not in tried and len(tried) < _SHRINKING_RUNS:
                tried.add(simpler)
                if (again := _play(subject, simpler)).findings.keys() & result.findings.keys():
                    schedule, result = simpler, again
                    break
        else:
            return result
