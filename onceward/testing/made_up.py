"""Values and settings that fit a type, for what a test or a simulation doesn't supply."""

import random
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from polyfactory.factories.pydantic_factory import ModelFactory
from pydantic import TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo

from onceward.local.processes import CannotStart
from onceward.local.sandbox.receiver import SECRET
from onceward.runtime.settings import Settings

NOWHERE = "http://127.0.0.1:1"
_TRIES = 20
_LIKELY_SETTINGS = (NOWHERE, SECRET, "1", "[]", "{}")


class _Factory(ModelFactory[Any]):
    __is_base_factory__ = True
    __use_examples__ = True
    __use_defaults__ = True
    __randomize_collection_length__ = True
    __max_collection_length__ = 3


@cache
def _factory(annotation: Any) -> Any:
    return _Factory.create_factory(create_model("Holder", value=(annotation, ...)))


def made_up(annotation: Any, seed: int | None = None) -> Any:
    """With no seed of its own it follows that of virtual time."""
    if annotation is type(None):
        return None
    factory = _factory(annotation)
    _Factory.seed_random(random.getrandbits(32) if seed is None else seed)
    for _ in range(_TRIES):
        with suppress(ValidationError):
            return factory.build().value
    if seed is None:  # the subject was checked with this seed, and a run must not fail for want of luck
        return made_up(annotation, seed=1)
    name = getattr(annotation, "__name__", annotation)
    raise CannotStart(f"No valid {name} could be made up. Give its fields `examples`, as in Field(examples=[…]).")


def made_up_settings(groups: Iterable[type[Settings]], given: Mapping[str, str]) -> dict[str, str]:
    """For required settings that are not given. No URL among them leads anywhere."""
    required = ((group.variable(name), field) for group in groups for name, field in group.model_fields.items())
    return {name: _setting(name, field) for name, field in required if field.is_required() and name not in given}


def _setting(name: str, field: FieldInfo) -> str:
    adapter: TypeAdapter[Any] = TypeAdapter(Annotated[field.annotation, field])  # type: ignore[arg-type]
    for text in (*map(str, field.examples or ()), *_LIKELY_SETTINGS):
        with suppress(ValidationError):
            adapter.validate_json(text) if text.startswith(("[", "{")) else adapter.validate_python(text)
            return text
    raise CannotStart(f"No value for {name} could be made up. Give its field `examples`, or set it in the app's kit.")
