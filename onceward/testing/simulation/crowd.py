"""For a workflow with no story: people who decide whatever they are asked, and send whatever is waited for."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from azure.core.exceptions import AzureError

from onceward.domain.base import Json
from onceward.domain.people import Person
from onceward.domain.problems import Problem
from onceward.domain.records import step_of
from onceward.ledger import dispatch
from onceward.ledger.records import AnyWork
from onceward.runtime.effect import Allowed, Effect
from onceward.runtime.engine import DurableEngine
from onceward.runtime.services import services
from onceward.runtime.submissions import stored_form
from onceward.runtime.waits import Input
from onceward.testing.made_up import made_up
from onceward.testing.simulation.observer import Observer
from onceward.testing.simulation.people import Agenda
from onceward.testing.simulation.schedule import HOUR
from onceward.testing.stack import VirtualStack
from onceward.testing.workers import WorkerDied

_DELAYS = (0, 1, 30, HOUR)
_DECISIONS = {"approve": 20, "reject": 1, "revise": 2, None: 1}


class Crowd:
    def __init__(self, stack: VirtualStack, agenda: Agenda, observer: Observer) -> None:
        self._stack, self._agenda, self._observer = stack, agenda, observer
        self._people = 0
        self._approved: list[tuple[str, str, float]] = []
        """The work, the step and the time of each approval that a person has sent."""
        self._needed: dict[tuple[str, str], int] = {}
        observer.listeners.append(self._notice)

    def unapproved(self, entry: Json) -> Iterator[str]:
        """By the people's own account, and not the ledger's."""
        work_id = entry["workId"]
        workflow = self._stack.registry.workflows[work_id.partition("-")[0]]
        effect = workflow.steps[entry["event"]]
        assert isinstance(effect, Effect)
        for approval in () if isinstance(effect.needs, Allowed) else effect.needs:
            given = sum((work_id, approval.name) == (w, step) and at <= entry["at"] for w, step, at in self._approved)
            work = self._observer.works.get(work_id)
            needed = self._needed.get((work_id, approval.name), 0 if not work or approval.was_waived(work) else 1)
            if given < needed:
                yield f"{effect.name} was sent with {given} of the {needed} approvals that {approval.name} takes"

    def _notice(self, work: AnyWork, before: AnyWork | None) -> None:
        if (approval := work.open_approval) and not (before and before.open_approval == approval):
            asked = work.id, approval.step
            self._needed[asked] = min(approval.people, self._needed.get(asked, approval.people))
            (decision,) = random.choices(list(_DECISIONS), list(_DECISIONS.values()))
            if decision:
                self._people += 1
                decide = partial(
                    self._decide, work, decision if approval.revisable or decision != "revise" else "approve"
                )
                self._agenda.add(random.choice(_DELAYS), partial(decide, f"approver {self._people}"))
        steps = self._stack.registry.workflows[work.kind].steps
        for key in work.progress.current if work.progress and not (before and before.epoch == work.epoch) else ():
            if isinstance(step := steps.get(step_of(key)), Input) and random.random() < 0.9:
                self._agenda.add(random.choice(_DELAYS), partial(self._send, work, step, made_up(step.model)))

    def _decide(self, work: AnyWork, decision: str, person: str) -> None:
        approval = work.approvals[-1]
        if decision == "approve":
            self._approved.append((work.id, approval.step, time.time()))
        self._stack.client(person, approval.owner).decide(approval.as_json(), decision, "So it seemed best.")

    def _send(self, work: AnyWork, step: Input[Any], message: Any) -> None:
        """Straight to the record, since a made-up message doesn't name the work as a webhook's must."""
        workflow, sender = self._stack.registry.workflows[work.kind], Person(id="sender", name="sender")

        async def send(client: Any) -> None:
            record = await services().ledger.open(work.id, workflow.record)
            await record.change(partial(step.receive, content=stored_form(message), by=sender))
            await dispatch.wake(DurableEngine(client), record)

        with suppress(Problem, AzureError, WorkerDied):
            self._stack.run(self._stack.host.invoke(send))
