"""Holds the sandbox's log against what each case admitted and decided. It never reads the ledger."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from onceward.domain.base import Json
from onceward.local.drill.points import Point
from onceward.local.drill.story import Actor, Story
from onceward.local.stack import Stack

TAG = re.compile(r"d[0-9a-f]{4}x[0-9]{5}")
FINDINGS = ("duplicates", "lost", "unauthorised", "stuck", "needlessStops")


@dataclass
class Case:
    story: Story
    actor: Actor
    fault: str = "none"
    point: Point | None = None
    struck: str = ""
    """The request that the fault hit, if the run came to that write."""
    struck_again: str = ""
    """The request that its second fault hit, if the recovery made that many."""
    stopped: str | None = None
    stuck: str | None = None
    ended_at: float = 0
    expected: Counter[str] = field(default_factory=Counter)
    recorded: Counter[str] = field(default_factory=Counter)
    findings: dict[str, list[str]] = field(default_factory=dict)


def missed(cases: list[Case]) -> list[Point]:
    """The points that no case reached, other than routine ones."""
    struck = {case.point for case in cases if case.struck}
    tried = dict.fromkeys(case.point for case in cases)
    return [point for point in tried if point and not (point in struck or point.write.routine)]


def inventory(stack: Stack) -> dict[str, Json]:
    return {name: held for kit in stack.kits for name, held in kit.inventory(stack.sandbox).items()}


def judge(cases: list[Case], stack: Stack) -> None:
    entries: dict[str, list[Json]] = defaultdict(list)
    for entry in stack.sandbox.log():
        for tag in set(TAG.findall(json.dumps(entry))):
            entries[tag].append(entry)
    held = inventory(stack)
    for case in cases:
        story, actor = case.story, case.actor
        effects = [(name, entry["at"]) for entry in entries[actor.tag] if (name := story.effect(entry))]
        case.expected, case.recorded = Counter(story.expected(actor)), Counter(name for name, _ in effects)
        unknowable = story.may_stop or (story.lookup_only and all(at > case.ended_at for _, at in effects))
        rightly_stopped = unknowable and case.stopped == "outcome_unknown" and case.fault != "none"
        found = compare(story, actor, entries[actor.tag])
        found["lost"] = [] if case.stopped or case.stuck else [*found["lost"], *story.leftovers(actor, held)]
        found["stuck"] = [case.stuck] if case.stuck else []
        found["needlessStops"] = [case.stopped] if case.stopped and not rightly_stopped else []
        case.findings = {name: what for name, what in found.items() if what}


def compare(story: Story, actor: Actor, entries: list[Json], also_allowed: Sequence[str] = ()) -> dict[str, list[str]]:
    """One case's entries of the log, against what its story expects."""
    effects = [(name, entry["at"]) for entry in entries if (name := story.effect(entry))]
    expected, recorded = Counter(story.expected(actor)), Counter(name for name, _ in effects)
    allowed = expected | Counter(also_allowed)
    return {
        "duplicates": [name for name in (recorded - allowed).elements() if name in allowed],
        "lost": list((expected - recorded).elements()),
        "unauthorised": [
            *(name for name, at in effects if name not in allowed or at < actor.decided_at),
            *filter(None, (story.forbidden(actor, entry) for entry in entries)),
        ],
    }
