"""What a scenario adds to the API and the console."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from fastapi import APIRouter

from onceward.domain.base import Json
from onceward.domain.work import Work
from onceward.runtime.definition import Definition


@dataclass(frozen=True, eq=False)
class Routes:
    """The module that a workflow names in `routes=` holds one of these, as `ROUTES`. Paths are under `/api`."""

    router: APIRouter = field(default_factory=APIRouter)
    """Routes that need a token."""
    signed: APIRouter = field(default_factory=APIRouter)
    """Routes with no parameter in their path, each of which checks a signature itself."""
    console: APIRouter = field(default_factory=APIRouter)
    """Pages, under `/api/console`."""
    templates: Path | None = None
    """A folder with those pages, and with `KIND.html`, whose macros `details` and `subject` show a kind of work."""
    details: Mapping[str, Callable[[Work[Any]], Awaitable[Json]]] = field(default_factory=dict)
    """For kinds of work whose status is more than their record's data."""
    body_limits: Mapping[str, int] = field(default_factory=dict)
    """By path, where 1 MiB is too little."""


@cache
def routes_of(workflow: Definition[Any]) -> Routes:
    found: Routes = import_module(workflow.routes).ROUTES if workflow.routes else Routes()
    return found
