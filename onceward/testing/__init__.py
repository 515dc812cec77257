"""A pytest plugin that runs workflows in one process, in virtual time. See docs/testing.md. Never deployed."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from onceward.local.client import Refusal
    from onceward.testing.checks import check_contracts, simulate
    from onceward.testing.handle import Handle
    from onceward.testing.harness import Harness

__all__ = ["Handle", "Harness", "Refusal", "check_contracts", "simulate"]

_HOMES = {
    "Handle": "onceward.testing.handle",
    "Harness": "onceward.testing.harness",
    "Refusal": "onceward.local.client",
    "check_contracts": "onceward.testing.checks",
    "simulate": "onceward.testing.checks",
}


def __getattr__(name: str) -> Any:
    """Every run of pytest loads this module, so the rest waits until it is used."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(_HOMES[name]), name)


@pytest.fixture
def harness(request: pytest.FixtureRequest) -> Iterator[Harness]:
    """The function app in the nearest folder above the test, with its kits, in virtual time."""
    from onceward.testing.apps import nearest
    from onceward.testing.harness import Harness

    app = nearest(request.path)
    with Harness(*app.workflows, kits=app.kits) as running:
        yield running
