"""Copies of an example input that are each a piece of work of their own, and messages for such work."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle
from typing import Any

from pydantic import BaseModel, ValidationError

from onceward.domain.base import Json, digest, fold
from onceward.local.processes import CannotStart
from onceward.runtime.parameters import as_json
from onceward.runtime.waits import Input
from onceward.runtime.workflow import Workflow
from onceward.testing.made_up import made_up


def business_key(workflow: Workflow[Any], given: Json) -> str:
    return str(workflow.key(workflow.input_type.model_validate(given))) if workflow.key else ""


def tagged(workflow: Workflow[Any], example: Json, tag: str) -> Json:
    """With the tag in its business key or, where that must keep its form, with digits that follow from the tag."""
    if not workflow.key:
        return example
    digits, original = str(int(digest(tag), 16)), business_key(workflow, example)

    def replacements(value: object) -> list[object]:
        if isinstance(value, str):
            spare = cycle(digits)
            return [
                f"{value}-{tag}",
                f"{value}{tag}",
                tag,
                value + digits[:7],
                re.sub(r"\d", lambda _: next(spare), value),
            ]
        return [int(digits[:size]) for size in (9, 6)] if type(value) is int else []

    for variant in _valid(workflow.input_type, _variants(example, replacements)):
        if business_key(workflow, variant) != original:
            return variant
    raise CannotStart(f"The example of {workflow.name} can't be given another business key. Give the app a story.")


def message_for(step: Input[Any], key: str) -> Json:
    """A made-up message that, if it must, names the work with this business key."""
    message: Json = as_json(step.model, made_up(step.model, seed=1))
    if not step.webhook:
        return message
    for variant in _valid(step.model, _variants(message, lambda _: [key])):
        if fold(str(step.webhook.key(step.model.model_validate(variant)))) == fold(key):
            return variant
    raise CannotStart(f"No {step.name} could be made up that names its work. Give the app a story.")


def _variants(value: Any, replacements: Callable[[object], list[object]]) -> Iterator[Any]:
    """Each has one value replaced."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from (value | {name: variant} for variant in _variants(inner, replacements))
    else:
        yield from replacements(value)


def _valid(model: type[BaseModel], variants: Iterator[Json]) -> Iterator[Json]:
    for variant in variants:
        with suppress(ValidationError):
            model.model_validate(variant)
            yield variant
