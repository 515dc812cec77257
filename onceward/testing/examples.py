"""Copies of an example input that are each a piece of work of their own, and messages for such work."""

import re
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, cycle, islice
from typing import Any

from pydantic import BaseModel, ValidationError

from onceward.domain.base import Json, fold
from onceward.local.processes import CannotStart
from onceward.runtime.parameters import as_json
from onceward.runtime.waits import Input
from onceward.runtime.workflow import Workflow
from onceward.testing.made_up import made_up

_TRIES = 1000


def business_key(workflow: Workflow[Any], given: Json) -> str:
    return str(workflow.key(workflow.input_type.model_validate(given))) if workflow.key else ""


class Copies:
    """Each has its tag in its business key or, where that must keep its form, a number that no other copy has."""

    def __init__(self, workflow: Workflow[Any], example: Json) -> None:
        self._workflow, self._example = workflow, example
        self._by_tag: dict[str, Json] = {}
        self._taken, self._lock = {fold(business_key(workflow, example))}, threading.Lock()
        self._numbers = count(secrets.randbelow(10**12))  # a server may remember an earlier run's

    def tagged(self, tag: str) -> Json:
        with self._lock:
            if tag not in self._by_tag:
                self._by_tag[tag] = self._another(tag) if self._workflow.key else self._example
            return self._by_tag[tag]

    def key(self, tag: str) -> str:
        return business_key(self._workflow, self.tagged(tag))

    def _another(self, tag: str) -> Json:
        workflow = self._workflow
        for number in islice(self._numbers, _TRIES):
            for copy in _valid(workflow.input_type, _variants(self._example, partial(_replacements, tag, number))):
                if (key := fold(business_key(workflow, copy))) not in self._taken:
                    self._taken.add(key)
                    return copy
        raise CannotStart(
            f"After {len(self._by_tag)} copies, the example of {workflow.name} can't be given another business key."
            " Play fewer cases, as with --quick, or give the app a story."
        )


def _replacements(tag: str, number: int, value: object) -> list[object]:
    if isinstance(value, str):
        digits = cycle(reversed(str(number)))
        renumbered = re.sub(r"[0-9]", lambda _: next(digits), value[::-1])[::-1]
        return [f"{value}-{tag}", f"{value}{tag}", tag, f"{value}{number % 10**7:07}", renumbered]
    return [number % 10**size for size in range(9, 0, -1)] if type(value) is int else []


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
