"""Stands between a step and its author's function."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from onceward.domain.work import Work
from onceward.runtime.children import Children
from onceward.runtime.effect import Effect
from onceward.runtime.parameters import Function
from onceward.runtime.plain_step import PlainStep

StepWithFunction = (Effect, PlainStep, Children)

type Proceed = Callable[..., Awaitable[Any]]
"""Calls the function, with another key if it is given one."""
type Interceptor = Callable[[Work[Any], str, Proceed], Awaitable[Any]]
"""Takes the work, the effect's key or nothing, and the call."""


def intercept(function: Function, interceptor: Interceptor) -> AbstractContextManager[object]:
    inner = function.call

    async def call(work: Work[Any], arguments: dict[str, object], *key: str) -> Any:
        async def proceed(*other: str) -> Any:
            return await inner(work, arguments, *(other or key))

        return await interceptor(work, "".join(key), proceed)

    return patch.object(function, "call", call)
