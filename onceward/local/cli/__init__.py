"""The `onceward` command."""

import io
import sys
from importlib import import_module

import httpx
import typer

from onceward.domain.problems import Problem
from onceward.local.apps import app_folder
from onceward.local.cli import demo, drill, project, simulate, stacks, starters, work
from onceward.local.cli.common import Exit, errors
from onceward.local.client import Refusal
from onceward.local.kits import kits_of
from onceward.local.processes import CannotStart

app = typer.Typer(
    help="Workflows whose effects happen once, as authorised, or stop for a person.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_OWN = (stacks.app, demo.app, drill.app, simulate.app, project.app, work.app)
for _verbs in _OWN:
    app.add_typer(_verbs)
app.add_typer(starters.start, name="start")


def _add_the_apps_verbs() -> None:
    for module in (import_module(kit.verbs) for kit in kits_of(app_folder()) if kit.verbs):
        for name, parent in (("verbs", app), ("starters", starters.start)):
            if verbs := getattr(module, name, None):
                parent.add_typer(verbs)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # on Windows, redirected output would be in the ANSI code page
    own = {verb.name or verb.callback.__name__ for verbs in _OWN for verb in verbs.registered_commands if verb.callback}
    if not own.intersection(sys.argv[1:2]):  # the library's own verbs start sooner without them
        _add_the_apps_verbs()
    try:
        app(prog_name="onceward")
    except (Refusal, Problem) as error:
        errors.print(str(error))
        sys.exit(Exit.UNREACHABLE if getattr(error, "status", 0) >= 500 else Exit.REFUSED)
    except httpx.TransportError as error:
        errors.print(f"{error.request.url.netloc.decode()} doesn't answer ({error}). For a local stack, run `up`.")
        sys.exit(Exit.UNREACHABLE)
    except (CannotStart, TimeoutError) as error:
        errors.print(str(error))
        sys.exit(Exit.UNREACHABLE)
