"""What an author's function is called with: the input, an effect's key, and whatever else its annotations ask for."""

import asyncio
import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from onceward.domain.problems import BrokenRule
from onceward.domain.records import Outcome
from onceward.domain.work import Work
from onceward.runtime.errors import DefinitionError
from onceward.runtime.settings import Settings
from onceward.runtime.step import Step

type Source = Callable[[Work[Any]], object]


class FromWork:
    def __init__(self, source: Source) -> None:
        self.source = source


def _feedback(work: Work[Any]) -> list[str]:
    decisions = [approval.decision for approval in work.approvals if approval.round == work.round]
    return [decision.reason or "" for decision in decisions if decision and decision.outcome is Outcome.REVISED]


WorkId = Annotated[str, FromWork(lambda work: work.id)]
Feedback = Annotated[list[str], FromWork(_feedback)]


class Function:
    """An author's function, sync or async."""

    def __init__(self, workflow: str, function: Callable[..., Any], *, keyed: bool = False) -> None:
        self._function, self._workflow = function, workflow
        self.name = function.__name__
        self.uses: list[Step[Any]] = []
        self.settings: list[type[Settings]] = []
        hints, names = hints_of(function), list(inspect.signature(function).parameters)
        if len(names) < 1 + keyed or (keyed and hints.get(names[1], str) is not str):
            wanted = "the input, and then `key: str`" if keyed else "the input first"
            raise DefinitionError(f"{self.name} must take {wanted}.")
        if "return" not in hints:
            raise DefinitionError(f"Annotate what {self.name} returns, even if that is None.")
        self.takes, self.returns = hints.get(names[0]), hints["return"]
        self._sources = {name: self._source(name, hints.get(name)) for name in names[1 + keyed :]}

    def wraps(self, function: object) -> bool:
        return function is self._function

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self._function)

    def _source(self, name: str, annotation: Any) -> Source:
        if isinstance(annotation, type) and issubclass(annotation, Settings):
            self.settings.append(annotation)
            return lambda _: annotation.get()
        wanted, *marks = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
        for mark in marks:
            if isinstance(mark, FromWork):
                return mark.source
            if isinstance(mark, Step) and mark.workflow == self._workflow:
                if not fits(mark.gives, wanted):
                    raise DefinitionError(
                        f"{mark.name} gives a {mark.gives.__name__}. Annotate `{name}` in {self.name} so."
                    )
                self.uses.append(mark)
                return _result_of(mark, wanted)
        raise DefinitionError(
            f"Nothing can be given for `{name}` in {self.name}. Annotate it as Annotated[TYPE, an earlier step of this"
            " workflow], as a Settings class, as WorkId or as Feedback."
        )

    def bind(self, work: Work[Any]) -> dict[str, object]:
        return {name: source(work) for name, source in self._sources.items()}

    def call_now(self, work: Work[Any]) -> Any:
        return self._function(work.data.model_copy(deep=True), **self.bind(work))

    async def call(self, work: Work[Any], arguments: dict[str, object], *key: str) -> Any:
        return await self._invoke(work.data.model_copy(deep=True), *key, **arguments)

    async def _invoke(self, /, *given: object, **arguments: object) -> Any:
        """A sync function gets a thread, so that it can block."""
        if self.is_async:
            return await self._function(*given, **arguments)
        return await asyncio.to_thread(self._function, *given, **arguments)


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except NameError as error:
        raise DefinitionError(f"{function.__name__} names {error.name}. Define that above it.") from None


def fits(given: Any, wanted: Any) -> bool:
    """False only for two classes of which the first is no kind of the second."""
    are_classes = all(isinstance(each, type) and each is not Any for each in (given, wanted))
    return not are_classes or wanted in given.__mro__ or (given, wanted) == (int, float)


def _result_of(step: Step[Any], wanted: Any) -> Source:
    adapter = TypeAdapter(wanted)

    def source(work: Work[Any]) -> object:
        try:
            return adapter.validate_python(step.result(work))
        except LookupError:
            if type(None) in get_args(wanted):
                return None
            raise BrokenRule(f"A step needs the result of {step.name}, which has given none.") from None

    return source


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def as_json(annotation: Any, value: object) -> Any:
    adapter = _adapter(annotation)
    return adapter.dump_python(adapter.validate_python(value), mode="json", by_alias=True, round_trip=True)
