"""python3 run.py bench [--json] [NAME ...]"""

import json
from collections.abc import Callable
from typing import Annotated

import typer

from benchmarks import kills, limits, races, readers, reindex, scale
from onceward.domain.base import Json
from onceward.local.cli.common import AsJson, errors, out, print_json
from onceward.local.cli.report import print_facts
from onceward.local.cli.stacks import stopping_cleanly
from onceward.local.processes import CannotStart

MEASURES: dict[str, Callable[[], Json]] = {
    "peers": races.fastest_peers,
    "throughput": races.throughput,
    "func": races.throughput_under_func,
    "latency": races.latency,
    "own": races.own_workflow,
    "kills": kills.kills,
    "xero": limits.xero,
    "stripe": limits.stripe,
    "readers": readers.readers,
    "recovery": races.recovery,
    "batch": scale.batch,
    "idle": scale.idle,
    "reindex": reindex.reindex,
    "scenarios": scale.scenarios,
    "import": scale.import_time,
}


def bench(
    names: Annotated[list[str] | None, typer.Argument(help=", ".join(MEASURES))] = None, as_json: AsJson = False
) -> None:
    """Runs the named measures, or all of them, which takes about an hour and a half."""
    if unknown := set(names or []) - MEASURES.keys():
        raise typer.BadParameter(f"There is no measure {', '.join(unknown)}.")
    results = {}
    with stopping_cleanly():
        for name in names or MEASURES:
            errors.print(f"Measuring {name}")
            try:
                found = MEASURES[name]()
            except CannotStart as missing:
                found = {"skipped": str(missing)}
            results[name] = json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.3g}"))
            print_facts(results[name], errors if as_json else out)
    if as_json:
        print_json(results)


typer.run(bench)
