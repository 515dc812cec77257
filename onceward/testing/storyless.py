"""The drill's story for a workflow that has none: what its first, clean run did, every other must do."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from onceward.domain.base import Json
from onceward.local.client import Client
from onceward.local.drill.story import Actor, Stopped, Story
from onceward.local.sandbox import relay
from onceward.runtime.effect import Effect
from onceward.runtime.registry import Registry
from onceward.runtime.workflow import Workflow
from onceward.testing.examples import Copies
from onceward.testing.obliging import oblige

type Say = Callable[[str], object]

_ASLEEP_AFTER = 15
"""A story ends at a sleep that lasts longer than this many seconds."""


def story_of(workflow: Workflow[Any], example: Json, absorbing: set[str], may_stop: bool, say: Say) -> Story:
    """`absorbing` names the effects that declare a key or a fence."""
    plot = _Plot(workflow, example, absorbing, say)
    return Story(
        workflow.name,
        workflow.scenario,
        plot.play,
        plot.expected,
        plot.effect,
        forbidden=plot.too_early,
        may_stop=may_stop,
        business_key=plot.copies.key,
    )


def effects_of(workflow: Workflow[Any]) -> list[Effect[Any]]:
    family = Registry([workflow]).workflows.values()
    return [step for each in family for step in each.steps.values() if isinstance(step, Effect)]


class _Plot:
    def __init__(self, workflow: Workflow[Any], example: Json, absorbing: set[str], say: Say) -> None:
        self._workflow, self.copies, self._absorbing, self._say = workflow, Copies(workflow, example), absorbing, say
        self._phases = {workflow.first_phase, *(step.phase for step in workflow.steps.values())}
        self._decisions: dict[str, list[float]] = {}
        """By case, the first of which is the clean one."""
        self._fell_asleep: dict[str, float] = {}

    def play(self, actor: Actor) -> None:
        workflow, decisions = self._workflow, self._decisions.setdefault(actor.tag, [])
        given, since = self.copies.tagged(actor.tag), dict[str, float]()
        work_id = actor.start(workflow.scenario, given)

        def sign_in(name: str, role: str) -> Client:
            return Client(str(actor.requester.http.base_url), actor.sandbox.token(name, [role]))

        def has_ended() -> bool:
            status = actor.requester.status(work_id)
            if status["attention"]:
                raise Stopped(status["attention"]["reason"])
            decisions.extend([time.time()] * (status["state"] == "waiting"))
            oblige(workflow, self.copies.key(actor.tag), status, sign_in)
            stay = time.time() - since.setdefault(status["phase"], time.time())
            if status["state"] == "running" and status["phase"] not in self._phases and stay > _ASLEEP_AFTER:
                self._fell_asleep[actor.tag] = time.time()
            return status["state"] == "done" or actor.tag in self._fell_asleep

        actor.until(has_ended)
        for name in self._untraced(actor, work_id) if actor.faultless else ():
            self._say(
                f"Nothing in the log can be traced to the effect {name}, so its request is neither broken nor judged."
                " Put its key in the request, and have a twin record what it does."
            )

    def _untraced(self, actor: Actor, work_id: str) -> Iterator[str]:
        times = {
            (entry.get("key"), entry["event"]): datetime.fromisoformat(entry["at"]).timestamp()
            for entry in actor.requester.timeline(work_id)
        }
        logged = [entry["at"] for entry in self._clean_log(actor) if self.effect(entry)]
        for name, effect in actor.requester.status(work_id)["effects"].items():
            began, ended = times.get((effect["key"], "sending")), times.get((effect["key"], "sent"))
            if began and ended and not any(began <= at <= ended for at in logged):
                yield name

    def effect(self, entry: Json) -> str | None:
        if entry["event"] == "notification" or entry["at"] > self._fell_asleep.get(entry.get("case", ""), entry["at"]):
            return None
        if not entry["event"].startswith(relay.EVENT):
            return str(entry["event"])
        is_absorbed = entry["effect"] in self._absorbing if entry["effect"] else bool(self._absorbing)
        name = entry["event"].removeprefix(f"{relay.EVENT} ")
        return None if entry["replay"] and is_absorbed else f"{entry['effect']}: {name}".removeprefix("None: ")

    def expected(self, actor: Actor) -> Iterator[str]:
        return filter(None, map(self.effect, self._clean_log(actor)))

    def too_early(self, actor: Actor, entry: Json) -> str | None:
        """An effect must come after as many decisions as it did in the clean run."""
        name, clean = self.effect(entry), next(iter(self._decisions))
        first = next((each for each in self._clean_log(actor) if name and self.effect(each) == name), None)
        is_early = first and self._decided_by(actor.tag, entry) < self._decided_by(clean, first)
        return f"{name} before its approval" if is_early else None

    def _decided_by(self, tag: str, entry: Json) -> int:
        return sum(at <= entry["at"] for at in self._decisions.get(tag, []))

    def _clean_log(self, actor: Actor) -> list[Json]:
        return actor.sandbox.log(case=next(iter(self._decisions)))
