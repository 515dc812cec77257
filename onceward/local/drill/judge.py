"""Holds the sandbox's log against what each case admitted and decided. It never reads the ledger."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from onceward.domain.base import Json
from onceward.local.drill.points import Point
from onceward.local.drill.story import Actor, Story
from onceward.local.kits import Kit
from onceward.local.remote import Sandbox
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


def inventory(kits: Sequence[Kit], sandbox: Sandbox) -> dict[str, Json]:
    return {name: held for kit in kits for name, held in kit.inventory(sandbox).items()}


def judge(cases: list[Case], stack: Stack) -> None:
    entries: dict[str, list[Json]] = defaultdict(list)
    for entry in stack.sandbox.log():
        for tag in set(TAG.findall(json.dumps(entry))):
            entries[tag].append(entry)
    held = inventory(stack.kits, stack.sandbox)
    for case in cases:
        story, actor = case.story, case.actor
        tally = Tally(story, actor, entries[actor.tag])
        case.expected, case.recorded = tally.expected, tally.recorded
        unknowable = story.may_stop or (story.lookup_only and all(at > case.ended_at for _, at in tally.effects))
        rightly_stopped = unknowable and case.stopped == "outcome_unknown" and case.fault != "none"
        found = tally.findings()
        found["lost"] = [] if case.stopped or case.stuck else [*found["lost"], *story.leftovers(actor, held)]
        found["stuck"] = [case.stuck] if case.stuck else []
        found["needlessStops"] = [case.stopped] if case.stopped and not rightly_stopped else []
        case.findings = {name: what for name, what in found.items() if what}


class Tally:
    """One case's entries of the log, against what its story expects."""

    def __init__(self, story: Story, actor: Actor, entries: list[Json]) -> None:
        self._story, self._actor, self._entries = story, actor, entries
        self.effects = [(name, entry["at"]) for entry in entries if (name := story.effect(entry))]
        self.expected = Counter(story.expected(actor))
        self.recorded = Counter(name for name, _ in self.effects)

    def findings(self, also_allowed: Sequence[str] = ()) -> dict[str, list[str]]:
        allowed, unreviewed = self.expected | Counter(also_allowed), set(self._story.unreviewed(self._actor))
        early = {name for name, at in self.effects if at < self._actor.decided_at} - unreviewed
        return {
            "duplicates": [name for name in (self.recorded - allowed).elements() if name in allowed],
            "lost": list((self.expected - self.recorded).elements()),
            "unauthorised": [
                *(name for name, _ in self.effects if name not in allowed or name in early),
                *filter(None, (self._story.forbidden(self._actor, entry) for entry in self._entries)),
            ],
        }
