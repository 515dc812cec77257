"""Verbs that start, test, measure and package the project."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from onceward.local import azurite
from onceward.local.apps import BUNDLED, app_folder
from onceward.local.cli.common import AsJson, HostOption, errors, out, print_json
from onceward.local.package import write_folder, write_zip
from onceward.local.processes import CannotStart
from onceward.local.scaffold import write_app
from onceward.local.stack import Host

app = typer.Typer()

_PASSES_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


def _run_in_clone(folder: str, module: str, *arguments: str) -> None:
    if not (BUNDLED / folder).is_dir():
        raise CannotStart(f"The {folder} are not installed with the package. Run this in a clone.")
    azurite.install(errors.print)
    raise typer.Exit(subprocess.call([sys.executable, "-m", module, *arguments], cwd=BUNDLED))


@app.command("test", context_settings=_PASSES_ON)
def run_tests(context: typer.Context, host: HostOption = Host.EMBEDDED) -> None:
    """Run the tests. Other arguments go to pytest."""
    _run_in_clone("tests", "pytest", f"--host={host.chosen()}", "-n", "4", "--dist", "loadfile", *context.args)


@app.command(context_settings=_PASSES_ON, add_help_option=False)
def bench(context: typer.Context) -> None:
    """Measure against DBOS, Restate, Temporal and plain Durable Functions, side by side."""
    _run_in_clone("benchmarks", "benchmarks", *context.args)


@app.command()
def new(folder: Annotated[Path, typer.Argument(metavar="DIR")], as_json: AsJson = False) -> None:
    """Write a function app with one workflow, a stand-in for its provider, tests and `azd` files."""
    names = write_app(folder)
    if as_json:
        print_json({"path": str(folder), "files": names})
    else:
        out.print(f"Wrote {', '.join(names)}.\n\nIn {folder}, try `pytest`, `onceward simulate` and `onceward up`.")


@app.command()
def package(
    output: Annotated[Path, typer.Argument()] = Path("dist/onceward.zip"),
    unzipped: Annotated[bool, typer.Option("--unzipped", help="Write a folder, for `azd`.")] = False,
    as_json: AsJson = False,
) -> None:
    """Build the deployment zip. Azure installs its requirements.txt with a remote build."""
    names = (write_folder if unzipped else write_zip)(app_folder(), output)
    print_json({"path": str(output), "files": names}) if as_json else out.print(
        f"Wrote {len(names)} files to {output}."
    )
