"""The app settings of a virtual app, in place of those that happen to be exported."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from unittest.mock import patch

from onceward.runtime import settings


@lru_cache(16)
def _groups_read_under(_settings: frozenset[tuple[str, str]]) -> dict[type, Any]:
    return {}


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    exported = {name: None for name in os.environ if name.upper().startswith("ONCEWARD_")}
    wanted = exported | {"no_proxy": "*", "NO_PROXY": "*", **values}
    before = {name: os.environ.get(name) for name in wanted}
    _apply(wanted)
    try:
        with patch.object(settings, "_loaded", _groups_read_under(frozenset(values.items()))):
            yield
    finally:
        _apply(before)


def _apply(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
