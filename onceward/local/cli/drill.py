"""The `drill` verb."""

import random
import runpy
import time
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from onceward.local.apps import app_folder
from onceward.local.cli.common import (
    AppFolder,
    AsJson,
    Example,
    Exit,
    HostOption,
    Port,
    Scenario,
    errors,
    example_text,
    out,
    print_json,
)
from onceward.local.cli.stacks import HOST_NAMES, OwnData, scratch_stack
from onceward.local.kits import kits_of
from onceward.local.processes import CannotStart
from onceward.local.stack import Host
lazy from onceward.local.cli.drill_report import report_cases
lazy from onceward.local.drill import chaos as chaos_run
lazy from onceward.local.drill.judge import Case, judge
lazy from onceward.local.drill.points import FAULTS, SECONDS, sample, with_second_faults
lazy from onceward.local.drill.runner import Runner
lazy from onceward.local.drill.tags import Tags
lazy from onceward.testing.apps import App, load
lazy from onceward.testing.drilling import OwnWorkflows

app = typer.Typer()


@app.command()
def drill(
    scenario: Scenario = None,
    seed: int = 1,
    quick: Annotated[bool, typer.Option("--quick", help="Two points of each story, and no chaos.")] = False,
    fault: Annotated[str | None, typer.Option(help="Only this fault, or `chaos`.")] = None,
    write: Annotated[str | None, typer.Option(help="Only this write: its name, or its place from 0.")] = None,
    chaos: Annotated[int, typer.Option(min=0, max=3000, help="How many pieces of work the chaos run has.")] = 1000,
    second_faults: Annotated[
        int | None, typer.Option(min=0, help="How many points get a second fault. Default: a quarter, if not narrowed.")
    ] = None,
    second: Annotated[str | None, typer.Option(help="Add this second fault to every point, such as `429 +0`.")] = None,
    share: Annotated[float, typer.Option(min=0, max=1, help="Only this share of the points, chosen by the seed.")] = 1,
    kill_host: Annotated[bool, typer.Option("--kill-host", help="Kill the whole host, not only its worker.")] = False,
    stories: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A Python file with your own STORIES.")
    ] = None,
    example: Example = None,
    folder: AppFolder = None,
    host: HostOption = Host.AUTO,
    port: Port = None,
    data: OwnData = None,
    as_json: AsJson = False,
) -> None:
    """Break each workflow at every write, with real kills, and judge what the providers recorded."""
    loaded = _loaded(folder)
    kits_from = loaded.folder if loaded.kits or not stories else app_folder()
    told = runpy.run_path(str(stories)).get("STORIES") if stories else [s for kit in loaded.kits for s in kit.stories]
    if stories and not told:
        raise typer.BadParameter("Give a file that sets STORIES to a list of stories.", param_hint="--stories")
    told = [] if example else list(told or [])
    everything = [each.scenario for each in loaded.workflows]
    own = _own_workflows(loaded, scenario, example, everything if stories else [story.scenario for story in told])
    if not (
        chosen := [
            *(story for story in told if scenario in (None, story.scenario, story.name)),
            *own.stories(errors.print),
        ]
    ):
        names = dict.fromkeys([*(story.name for story in told), *(each.name for each in loaded.startable)])
        raise typer.BadParameter(f"The stories are {', '.join(names) or 'none'}.", param_hint="--scenario")
    if fault not in (None, "chaos", *FAULTS):
        raise typer.BadParameter(f"The faults are {', '.join(FAULTS)} and chaos.", param_hint="--fault")
    seconds = {str(each): each for each in SECONDS}
    if second and second not in seconds:
        raise typer.BadParameter(f"The second faults are {', '.join(seconds)}.", param_hint="--second")
    narrowed = bool(quick or fault or scenario or second or write is not None)
    chaos *= fault == "chaos" or not narrowed
    if not (stories or fault or second or write is not None):
        _require_contracts(_own_workflows(loaded, scenario, example), as_json)
    tags, chance = Tags(), random.Random(seed)
    options: dict[str, object] = {
        "host": host,
        "port": port,
        "overrides": tags.settings(kits_of(kits_from)),
        "relayed": own.settings,
        "storage_faults": True,
    }
    options |= {"app": folder or app_folder(), "kits_from": kits_from}
    with scratch_stack(data, **options) as stack, Progress(console=errors, transient=True) as progress:
        errors.print(f"Drilling on {HOST_NAMES[stack.host]}.")
        bar = progress.add_task("Counting writes", total=None)

        def played(_: Case) -> None:
            progress.advance(bar)
            if not errors.is_terminal and (task := progress.tasks[0]).completed % 100 == 0:
                errors.print(f"{task.completed:.0f} of {task.total} cases")

        def kill_everything() -> None:
            stack.kill_host()
            stack.start_host()

        runner = Runner(stack, chosen, tags, played)
        points = [point for point in runner.points() if fault in (None, point.fault)]
        if write is not None:
            writes = dict.fromkeys(str(point.write) for point in points)
            if not (points := [point for point in points if write in (str(point.write), str(point.write.number))]):
                raise typer.BadParameter(f"This run's writes were: {'; '.join(writes)}.", param_hint="--write")
        points = sample(points, chance) if quick else [point for point in points if chance.random() < share]
        if second:
            points = [replace(point, second=seconds[second]) for point in points]
        if second_faults is None:
            second_faults = 0 if narrowed else len(points) // 4
        points += with_second_faults(points, second_faults, chance)
        progress.update(bar, description="Breaking", total=len(chosen) + len(points) + chaos)
        runner.run(points, kill_everything if kill_host else stack.kill_worker)
        if chaos:
            chaos_run.run_chaos(runner, chaos, chance)
        time.sleep(1)  # for what the last late requests set going
        judge(runner.cases, stack)
    again = ["--host", stack.host, "--seed", str(seed), *["--kill-host"] * kill_host]
    again += ["--stories", str(stories)] * bool(stories) + ["--app", str(folder)] * bool(folder)
    again += ["--input", str(example)] * bool(example)
    same_chaos = ["--fault", "chaos", "--chaos", str(chaos), *(["--scenario", scenario] if scenario else [])]
    report_cases(runner.cases, again, same_chaos, as_json)


@app.command()
def contracts(
    scenario: Scenario = None, example: Example = None, folder: AppFolder = None, as_json: AsJson = False
) -> None:
    """Try each effect against its stand-in, and fail if a key, fence or lookup that it declares doesn't hold."""
    own = _own_workflows(_loaded(folder), scenario, example)
    if not (verdicts := own.verdicts()):
        known = ", ".join(each.name for each in own.app.startable) or "none"
        raise CannotStart(f"There is no effect to try. The workflows with a generated starter are: {known}.")
    if as_json:
        print_json({"verdicts": [vars(each) for each in verdicts]})
    else:
        out.print("\n".join(map(str, verdicts)))
    if any(verdict.holds is False for verdict in verdicts):
        raise typer.Exit(Exit.FAILED)


def _loaded(folder: Path | None) -> App:
    return load((folder or app_folder()).resolve())


def _own_workflows(loaded: App, scenario: str | None, example: str | None, told: Container[str] = ()) -> OwnWorkflows:
    """Those with a generated starter, other than of the scenarios that stories have `told`."""
    chosen = [each for each in loaded.startable if scenario in (None, each.scenario, each.name)]
    return OwnWorkflows(loaded, [each for each in chosen if each.scenario not in told], example_text(example))


def _require_contracts(own: OwnWorkflows, as_json: bool) -> None:
    verdicts = own.verdicts()
    for verdict in verdicts:
        if not verdict.holds:
            errors.print(str(verdict))
    if broken := [verdict.effect for verdict in verdicts if verdict.holds is False]:
        if as_json:
            print_json({"brokenContracts": broken})
        raise typer.Exit(Exit.FAILED)
