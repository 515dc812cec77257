"""What an app adds to the local tools, and how that is found."""

import sys
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onceward.local.drill.story import Story
from onceward.local.processes import CannotStart
from onceward.local.remote import Sandbox
from onceward.local.sandbox.world import Json, World

if TYPE_CHECKING:
    from aiohttp import ClientSession, web

    from onceward.local.stack import Stack

_PLACES = ("local.py", "local/__init__.py", "scenarios/*/local.py", "scenarios/*/local/__init__.py")


@dataclass(frozen=True)
class Stage:
    """What a provider's twin has to work with."""

    world: World
    session: ClientSession
    app_url: str
    """For a twin that sends webhooks."""
    run_in_background: Callable[[Coroutine[Any, Any, None]], object]


@dataclass(frozen=True, kw_only=True)
class Kit:
    """Put one, as `KIT`, in a module named `local`: beside function_app.py, or in a package under `scenarios`."""

    twins: Callable[[Stage], Iterable[web.AbstractRouteDef]] = lambda _: ()
    """The routes by which the sandbox plays its providers."""
    settings: Callable[[str], dict[str, str]] = lambda _: {}
    """From the sandbox's URL, the app settings that point at them."""
    signatures: Callable[[str], dict[str, str]] = lambda _: {}
    """What `/sandbox/sign` adds for a body."""
    stories: Sequence[Story] = ()
    drill_settings: Callable[[Sequence[str]], dict[str, str]] = lambda _: {}
    """Short timeouts for the drill and the demo. It is given the tags that stories with `reserved_tag` will get."""
    simulation_settings: Callable[[Sequence[str]], dict[str, str]] = lambda _: {}
    """The same for a simulation, which needs no short timeouts."""
    outages: Sequence[str] = ()
    """Patterns of the sandbox's paths that the chaos run may take down."""
    inventory: Callable[[Sandbox], dict[str, Json]] = lambda _: {}
    """What its providers hold, among which a story looks for leftovers."""
    seed: Callable[[Stack, str], dict[str, str]] = lambda _stack, _series: {}
    """For `up --seed`: starts work with `series` in its names, and gives the ids by what each shows."""
    example: tuple[str, Json] | None = None
    """A starter and a body, for `up` to suggest."""
    verbs: str | None = None
    """A module whose Typer apps `verbs` and `starters` add to the command line and to `start`."""

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self) if callable(each.default)):
            if not callable(getattr(self, name)):
                raise CannotStart(f"A kit's `{name}` is a function, such as `lambda …: {getattr(self, name)!r:.60}`.")
        if self.example is not None and not (isinstance(self.example, tuple | list) and len(self.example) == 2):
            raise CannotStart("A kit's `example` is a starter's path and a body, such as (\"refunds\", {…}).")


@cache
def kits_of(app: Path) -> list[Kit]:
    paths = sorted(path.relative_to(app) for place in _PLACES for path in app.glob(place))
    sys.modules.pop("local", None)  # which may be another app's
    sys.path.insert(0, str(app))
    try:
        modules = [import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__")) for path in paths]
    finally:
        sys.path.append(sys.path.pop(0))  # for the verbs, which are imported later
    return [module.KIT for module in modules if hasattr(module, "KIT")]
