"""The contract check: takes an example to each effect in turn, and tries what that declares."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from onceward.domain.base import Json
from onceward.domain.effects import NotTaken, Refused
from onceward.domain.work import Work
from onceward.local.client import Refusal
from onceward.local.kits import Kit
from onceward.local.processes import CannotStart
from onceward.local.sandbox import relay
from onceward.runtime.effect import Effect
from onceward.runtime.workflow import Workflow
from onceward.testing.declarations import Declaration, Verdict
from onceward.testing.examples import Copies, business_key
from onceward.testing.interception import Proceed, StepWithFunction, intercept
from onceward.testing.obliging import oblige
from onceward.testing.quiet import quietly
from onceward.testing.stack import VirtualStack
from onceward.testing.storyless import effects_of

_WAITS = [1, 1, 5, 60, 3600, 86_400, 30 * 86_400, 365 * 86_400]
"""How long work that needs nobody is left to move by itself, each time."""


@dataclass(frozen=True)
class ContractCheck:
    workflow: Workflow[Any]
    example: Json
    kits: Sequence[Kit]
    settings: Mapping[str, str]
    """Those that point at a server on loopback are relayed to it."""

    def verdicts(self) -> list[Verdict]:
        """Raises `CannotStart` if the example doesn't get through."""
        effects, found, was_reached = effects_of(self.workflow), [], False
        for effect in effects:
            detours = [None, *(other for other in effects if other is not effect)]
            tried = next(filter(None, (self._try(effect, refused) for refused in detours)), None)
            was_reached |= bool(tried)
            found += tried or [Verdict(effect.name, None, "was not tried: the example doesn't lead there.")]
        if effects and not was_reached:
            raise CannotStart(f"The example of {self.workflow.name} leads to none of its effects. Give another.")
        return found

    def _try(self, effect: Effect[Any], refused: Effect[Any] | None) -> list[Verdict] | None:
        """Takes new work as far as the effect, if need be by way of another's refusal, and holds it there."""
        reached: list[tuple[Work[Any], str]] = []

        async def hold(work: Work[Any], key: str, proceed: Proceed) -> Any:
            if reached and reached[0][0] is work:
                return await proceed()
            reached.append((work.model_copy(deep=True), key))
            raise NotTaken("It is being checked.", timedelta(days=1))

        async def refuse(*_: object) -> None:
            raise Refused("The check refuses.")

        stack = VirtualStack([self.workflow], self.kits, start_at=datetime.now(UTC), only_the_sweeper=True)
        stack.overrides, ports = relay.rerouted(self.settings, stack.sandbox_url)
        tag = f"c{secrets.token_hex(5)}"
        # A twin starts empty each time, and a server of the user's own doesn't.
        given = Copies(self.workflow, self.example).tagged(tag) if ports else self.example
        with quietly(), stack, ExitStack() as patches:
            stack.world.turn({relay.KNOB: ports})
            for step in self.workflow.steps.values():
                if isinstance(step, StepWithFunction):
                    patches.enter_context(intercept(step.function, partial(_noting, stack.errors, step.name)))
            patches.enter_context(intercept(effect.function, hold))
            if refused:
                patches.enter_context(intercept(refused.function, refuse))
            try:
                self._drive(stack, given, tag, reached, must_get_through=refused is None)
                return list(Declaration(stack, effect, *reached[0], bool(ports)).verdicts()) if reached else None
            except CannotStart as stop:
                raise CannotStart("\n".join([str(stop), *dict.fromkeys(stack.errors[-2:])])) from None

    def _drive(
        self, stack: VirtualStack, given: Json, tag: str, reached: Sequence[object], *, must_get_through: bool
    ) -> None:
        workflow, clerk = self.workflow, stack.client("requester", *stack.registry.roles)
        waits = iter(_WAITS)
        try:
            work_id = clerk.start(workflow.scenario, given, tag)["workId"]
            for _ in range(100):
                stack.pass_time(1)
                if reached or (status := clerk.status(work_id))["state"] == "done":
                    return
                if trouble := status["trouble"] or (status["attention"] or {}).get("known"):
                    if must_get_through:
                        raise CannotStart(f"The example of {workflow.name} stops in {status['phase']}. {trouble}")
                    return
                if not oblige(workflow, business_key(workflow, given), status, stack.client):
                    stack.pass_time(next(waits, 0))
        except Refusal as refusal:
            raise CannotStart(f"The app refuses the example of {workflow.name}. {refusal}") from None


async def _noting(errors: list[str], name: str, _work: Work[Any], _key: str, proceed: Proceed) -> Any:
    """The app never logs an exception's message, and here that is what its author needs."""
    try:
        return await proceed()
    except Exception as error:
        errors.append(f"{name} raised {type(error).__name__}: {error}")
        raise
