"""The `drill` verb."""

import random
import runpy
import shlex
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import Progress

from onceward.local.apps import app_folder
from onceward.local.cli.common import AsJson, Exit, HostOption, Port, errors, out, print_json, print_table
from onceward.local.cli.stacks import HOST_NAMES, OwnData, scratch_stack
from onceward.local.kits import kits_of
from onceward.local.stack import Host

if TYPE_CHECKING:
    from onceward.local.drill.judge import Case

app = typer.Typer()


@app.command()
def drill(
    scenario: Annotated[str | None, typer.Option(help="Only this scenario, or this story.")] = None,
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
    folder: Annotated[Path | None, typer.Option("--app", exists=True, help="Another function app's folder.")] = None,
    host: HostOption = Host.AUTO,
    port: Port = None,
    data: OwnData = None,
    as_json: AsJson = False,
) -> None:
    """Break each workflow at every write, with real kills, and judge what the providers recorded."""
    from onceward.local.drill import chaos as chaos_run
    from onceward.local.drill.judge import judge
    from onceward.local.drill.points import FAULTS, SECONDS, sample, with_second_faults
    from onceward.local.drill.runner import Runner
    from onceward.local.drill.tags import Tags

    kits_from = folder.resolve() if folder and kits_of(folder.resolve()) else app_folder()
    own = [story for kit in kits_of(kits_from) for story in kit.stories]
    if not (known := runpy.run_path(str(stories)).get("STORIES") if stories else own):
        raise typer.BadParameter(
            "Give a file that sets STORIES to a list of stories, or give the app a kit.", param_hint="--stories"
        )
    if not (chosen := [story for story in known if scenario in (None, story.scenario, story.name)]):
        raise typer.BadParameter(
            f"The stories are {', '.join(story.name for story in known)}.", param_hint="--scenario"
        )
    if fault not in (None, "chaos", *FAULTS):
        raise typer.BadParameter(f"The faults are {', '.join(FAULTS)} and chaos.", param_hint="--fault")
    seconds = {str(each): each for each in SECONDS}
    if second and second not in seconds:
        raise typer.BadParameter(f"The second faults are {', '.join(seconds)}.", param_hint="--second")
    narrowed = bool(quick or fault or scenario or second or write is not None)
    chaos *= fault == "chaos" or not narrowed
    tags, chance = Tags(), random.Random(seed)
    options: dict[str, object] = {
        "host": host,
        "port": port,
        "overrides": tags.settings(kits_of(kits_from)),
        "storage_faults": True,
    }
    options |= {"app": folder or app_folder(), "kits_from": kits_from}
    with scratch_stack(data, **options) as stack, Progress(console=errors, transient=True) as progress:
        errors.print(f"Drilling on {HOST_NAMES[stack.host]}.")
        bar = progress.add_task("Counting writes", total=None)

        def played(_: "Case") -> None:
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
    same_chaos = ["--fault", "chaos", "--chaos", str(chaos), *(["--scenario", scenario] if scenario else [])]
    _report(runner.cases, again, same_chaos, as_json)


def _report(cases: list["Case"], again: list[str], same_chaos: list[str], as_json: bool) -> None:
    from onceward.local.drill.judge import FINDINGS, missed

    counted = [case for case in cases if case.struck or case.fault == "chaos" or case.findings]
    failed = [case for case in counted if case.findings]
    totals = {"points": sum(bool(case.struck) for case in cases), "chaos": sum(case.fault == "chaos" for case in cases)}
    totals["secondFaults"] = sum(bool(case.struck and case.struck_again) for case in cases)
    totals["missed"] = len(unreached := missed(cases))
    totals |= {name: sum(len(case.findings.get(name, [])) for case in cases) for name in FINDINGS}
    if as_json:
        print_json(totals)
    else:
        runs, failures = (Counter((case.story.name, case.fault) for case in group) for group in (counted, failed))
        names, faults = (list(dict.fromkeys(cell[axis] for cell in runs)) for axis in (0, 1))
        rows = [[name, *(f"{runs[name, f] - failures[name, f]}/{runs[name, f]}" for f in faults)] for name in names]
        print_table(["Story", *faults], rows, "Cases that held")
        out.print(", ".join(f"{count} {name}" for name, count in totals.items()))
    for point in unreached:
        errors.print(f"{point.story.name} never came to {point.write} again, so {point.fault} was not tried there.")
    for case in failed:
        there = ["--fault", case.fault, "--write", str(case.point.write)] if case.point else []
        there += ["--second", str(case.point.second)] if case.point and case.point.second else []
        narrowed = same_chaos if case.fault == "chaos" else ["--scenario", case.story.name, *there]
        errors.print(
            f"{case.story.name} ({case.actor.tag}), {case.fault} {case.struck} {case.struck_again}: {case.findings}"
        )
        errors.print(
            f"  {'python3 run.py' if Path('run.py').exists() else 'onceward'} drill {shlex.join([*narrowed, *again])}"
        )
    # A clean run can hold a write that few others have, such as a sweeper's restart.
    if failed or len(unreached) > totals["points"] / 10:
        raise typer.Exit(Exit.FAILED)
