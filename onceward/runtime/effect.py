"""An effect that is a plain function on any client, taken through the journal."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from onceward.domain.base import Json
from onceward.domain.effects import REFERENCE, Absent, Answer, Contract, Finding, Refused, Sent, Untraceable
from onceward.domain.invariants import APPROVAL
from onceward.domain.problems import BrokenRule, Invalid
from onceward.domain.records import Watermark
from onceward.domain.work import Work
from onceward.ledger.context import StepContext
from onceward.runtime.approval import ApprovalStep
from onceward.runtime.bulk_function import BulkFunction
from onceward.runtime.errors import DefinitionError
from onceward.runtime.limiter import Limiter
from onceward.runtime.parameters import Function, as_json
from onceward.runtime.step import Step


@dataclass(frozen=True)
class Allowed:
    """The authority of an effect that needs no approval: the rule that allows it, in words."""

    because: str


@dataclass(eq=False, kw_only=True)
class Effect[R](Step[R]):
    """A change to the outside world, which happens once."""

    function: Function
    needs: tuple[ApprovalStep, ...] | Allowed
    contract: Callable[[], Contract]
    wants_lookup: bool
    """Its contract makes no sense without one."""
    looks_first: bool
    limiter: Callable[[], Limiter]
    finder: Function | None = None

    def lookup[F: Callable[..., Any]](self, function: F) -> F:
        """Decorates the function that asks the provider. It takes the input and the key: gives a receipt or None."""
        if self.finder:
            raise DefinitionError(f"{self.name} has two lookups, {self.finder.name} and {function.__name__}. Keep one.")
        self.finder = Function(self.workflow, function, keyed=True)
        return function

    def is_busy(self, work: Work[Any], key: str) -> bool:
        return super().is_busy(work, key) or (key in work.effects and work.effects[key].is_under_way)

    def result(self, work: Work[Any]) -> object:
        receipt = work.effects[self.finished_keys(work)[-1]].receipt or {}
        return receipt["id"] if self.function.returns is str else receipt

    def target(self, work: Work[Any]) -> _Target:
        return _Target(
            self, work, self.contract(), self.function.bind(work), self.finder.bind(work) if self.finder else {}
        )

    async def run(self, ctx: StepContext[Any], key: str) -> None:
        def is_in_hand(work: Work[Any], _now: datetime) -> bool:
            return work.progress is not None and key in work.progress.current

        def follow(work: Work[Any], now: datetime) -> None:
            if is_in_hand(work, now):
                work.conclude(Refused if work.has(key, Watermark.REFUSED) else None, step=key)

        shown = {step.name: step.result(ctx.work) for step in self.function.uses if step.has_result(ctx.work)}
        request = as_json(type(ctx.work.data), ctx.work.data) | shown
        authority = self._authority(ctx.work)
        await ctx.perform(
            key, self.target(ctx.work), request=request, authority=authority, allowed=is_in_hand, then=follow
        )

    def _authority(self, work: Work[Any]) -> str:
        """The commit that writes the watermark checks that the approvals named here were given."""
        if isinstance(self.needs, Allowed):
            return f"rule: {self.needs.because}"
        for approval in self.needs:
            if changed := approval.outdated_by(work):
                raise BrokenRule(f"{changed} has run again since {approval.name}, which {self.name} needs.")
        asked = [approval.name for approval in self.needs if not approval.was_waived(work)]
        return f"{APPROVAL}:{','.join(asked)}" if asked else f"rule: {self.needs[0].name} took nobody"


@dataclass(frozen=True)
class _Target:
    effect: Effect[Any]
    work: Work[Any]
    contract: Contract
    arguments: dict[str, object]
    finder_arguments: dict[str, object]

    async def send(self, key: str, request: Json) -> Answer:
        function = self.effect.function
        try:
            async with nullcontext() if isinstance(function, BulkFunction) else self._turn():  # a group takes its own
                return self._sent(await function.call(self.work, self.arguments, key))
        except Refused as refusal:
            # Only under a key is a repeat answered as the first was. Otherwise the first may be why it was refused.
            return Refused(refusal.cause[:1000], refusal.covers_earlier and bool(self.contract.key_window))

    async def look_up(self, key: str, request: Json) -> Finding:
        if self.effect.finder is None:
            return Untraceable(self._receipt_from(request[REFERENCE]) if REFERENCE in request else None)
        async with self._turn():
            found = await self.effect.finder.call(self.work, self.finder_arguments, key)
        return Absent() if found is None or found is False else self._sent(found)

    def _turn(self) -> AbstractAsyncContextManager[None]:
        return self.effect.limiter().turn(self.contract.timeout / 2)

    def _sent(self, value: object) -> Sent:
        returns = self.effect.function.returns
        if returns is type(None):
            return Sent({"id": value} if isinstance(value, str) else {})
        stored = as_json(returns, value)
        return Sent({"id": stored} if returns is str else stored)

    def _receipt_from(self, reference: str) -> Json | None:
        """Later steps use the receipt, so a person's word must make a whole one."""
        model = self.effect.function.returns
        if not issubclass(model, BaseModel):
            return None
        required = [field.alias or name for name, field in model.model_fields.items() if field.is_required()]
        try:
            if reference.startswith("{") or len(required) > 1:
                return dict(as_json(model, model.model_validate_json(reference)))
            return dict(as_json(model, dict.fromkeys(required, reference)))
        except ValidationError:
            raise Invalid(f"Give the receipt as JSON, with {', '.join(required)}.", field="reference") from None
