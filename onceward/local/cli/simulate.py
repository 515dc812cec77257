"""The `simulate` verb."""

import os
import shlex
import time
from contextlib import closing, suppress
from typing import Annotated

import typer
from rich.progress import Progress

from onceward.local.apps import app_folder
from onceward.local.cli.common import (
    AppFolder,
    AsJson,
    Example,
    Exit,
    Scenario,
    errors,
    example_text,
    out,
    own_name,
    print_json,
)
lazy from onceward.testing.simulation.exploring import Report, explore_in_parallel
lazy from onceward.testing.simulation.subjects import Selection

app = typer.Typer()


@app.command()
def simulate(
    schedules: Annotated[int, typer.Option(min=1, help="How many, each from its own seed.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 1,
    scenario: Scenario = None,
    example: Example = None,
    failures: Annotated[int, typer.Option(min=1, help="Stop once this many have been found.")] = 1,
    jobs: Annotated[int, typer.Option(min=1, help="How many processes.")] = os.process_cpu_count() or 1,
    folder: AppFolder = None,
    as_json: AsJson = False,
) -> None:
    """Play seeded schedules of several faults at once, in virtual time, and check the promise."""
    selection = Selection((folder or app_folder()).resolve(), scenario, example_text(example))
    report, began = Report(), time.perf_counter()
    slices = explore_in_parallel(selection, range(seed, seed + schedules), jobs)
    with suppress(KeyboardInterrupt), closing(slices), Progress(console=errors, transient=True) as progress:
        bar = progress.add_task("Simulating", total=schedules)
        for more in slices:
            report.add(more)
            progress.update(bar, completed=report.schedules.total())
            if len(report.failures) >= failures:
                break
    played, days = report.schedules.total(), round(report.seconds / 86_400)
    rate = round(played / (time.perf_counter() - began), 1)
    for failure in report.failures:
        again = ["--scenario", failure.subject, "--seed", str(failure.seed), "--schedules", "1"]
        again += ["--input", str(example)] * bool(example) + ["--app", str(folder)] * bool(folder)
        errors.print(f"{failure}\n  {own_name()} simulate {shlex.join(again)}\n")
    if as_json:
        totals = {"schedules": played, "faults": report.faults, "virtualDays": days, "perSecond": rate}
        print_json(totals | {"subjects": report.schedules, "failures": [vars(each) for each in report.failures]})
    else:
        out.print(", ".join(f"{name} {count:,}" for name, count in sorted(report.schedules.items())))
        found = f"{len(report.failures)} failed" if report.failures else "nothing found"
        out.print(f"{played:,} schedules, {report.faults:,} faults, {days:,} virtual days, {rate} a second: {found}.")
    if report.failures:
        raise typer.Exit(Exit.FAILED)
    if played < schedules:
        raise typer.Abort
