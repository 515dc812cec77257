"""Holds the sandbox's log against what each case admitted and decided. It never reads the ledger."""

import json
import re
from collections import Counter, defaultdict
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
        expected, recorded = Counter(story.expected(actor)), Counter(name for name, _ in effects)
        case.expected, case.recorded = expected, recorded
        unknowable = story.may_stop or (story.lookup_only and all(at > case.ended_at for _, at in effects))
        rightly_stopped = unknowable and case.stopped == "outcome_unknown" and case.fault != "none"
        finished = not (case.stopped or case.stuck)
        found = {
            "duplicates": [name for name in (recorded - expected).elements() if name in expected],
            "lost": [*(expected - recorded).elements(), *story.leftovers(actor, held)] if finished else [],
            "unauthorised": [name for name, at in effects if name not in expected or at < actor.decided_at],
            "stuck": [case.stuck] if case.stuck else [],
            "needlessStops": [case.stopped] if case.stopped and not rightly_stopped else [],
        }
        case.findings = {name: what for name, what in found.items() if what}
