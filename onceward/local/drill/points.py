"""Where a story can be broken: each write of a clean run, with each fault."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from onceward.local.drill.story import Story
from onceward.local.sandbox.writes import ROUTINE

FAULTS = {
    "killed before": {"do": "swallow", "when": "before"},
    "killed after": {"do": "hold", "when": "after"},
    "reply lost": {"do": "drop", "when": "after"},
    "delivered late": {"do": "hold", "when": "before"},
}
WRITES = "PUT|POST|PATCH|DELETE|MERGE"
# The sweeper sends notifications when it pleases, and one of those would use the fault up.
_PROVIDERS = {"path": "^/(?!devstore|notifications)", "do": "answer", "when": "before"}
SECOND_FAULTS: dict[str, dict[str, object]] = {
    "503": _PROVIDERS | {"status": 503},
    "429": _PROVIDERS | {"status": 429, "headers": {"Retry-After": "1"}},
    "unreadable reply": _PROVIDERS | {"method": WRITES, "when": "after", "status": 502, "body": "<html>"},
    "reply lost": {"method": WRITES, **FAULTS["reply lost"]},
    "delivered late": {"method": WRITES, **FAULTS["delivered late"]},
}
"""These strike the recovery from a first fault. The first two take reads as well."""


@dataclass(frozen=True)
class Second:
    fault: str
    skip: int
    """How many of the recovery's requests go through first."""

    def __str__(self) -> str:
        return f"{self.fault} +{self.skip}"

    @property
    def rule(self) -> dict[str, object]:
        return SECOND_FAULTS[self.fault] | {"skip": self.skip}


SECONDS = [Second(fault, skip) for fault in SECOND_FAULTS for skip in range(3)]


@dataclass(frozen=True)
class Write:
    number: int
    """Its place in the clean run."""
    name: str
    earlier: int
    """How many before it had the same name."""

    def __str__(self) -> str:
        return f"{self.name} #{self.earlier + 1}"

    @property
    def routine(self) -> bool:
        """A poll or a sweep, of which another run may have fewer."""
        return self.name == ROUTINE


@dataclass(frozen=True, eq=False)
class Point:
    story: Story
    fault: str
    write: Write
    second: Second | None = None

    @property
    def fatal(self) -> bool:
        return self.fault.startswith("killed")

    @property
    def rule(self) -> dict[str, object]:
        return {"method": WRITES, "named": self.write.name, "skip": self.write.earlier, **FAULTS[self.fault]}


def points_of(story: Story, names: Sequence[str]) -> list[Point]:
    writes = [Write(number, name, names[:number].count(name)) for number, name in enumerate(names)]
    return [Point(story, fault, write) for fault in FAULTS for write in writes]


def sample(points: Sequence[Point], chance: random.Random) -> list[Point]:
    """For each story, one write with a kill and one with another fault."""
    steady = [point for point in points if not point.write.routine]
    groups = itertools.groupby(steady, key=lambda point: (point.story.name, point.fatal))
    return [chance.choice(list(group)) for _, group in groups]


def with_second_faults(points: Sequence[Point], count: int, chance: random.Random) -> list[Point]:
    """Some of the points again, each with a fault in its recovery. Half are at a provider, where most can go wrong."""
    steady = [point for point in points if not point.write.routine]
    in_ledger = [point for point in steady if point.write.name.startswith("ledger")]
    at_provider = [point for point in steady if point not in in_ledger]
    groups = [group for group in (at_provider, in_ledger) if group]
    chosen = [chance.choice(groups[number % len(groups)]) for number in range(count if groups else 0)]
    return [replace(point, second=chance.choice(SECONDS)) for point in chosen]
