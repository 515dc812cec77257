"""What the `drill` verb prints."""

import shlex
from collections import Counter

import typer

from onceward.local.cli.common import Exit, errors, out, own_name, print_json, print_table
from onceward.local.drill.judge import FINDINGS, Case, missed


def report_cases(cases: list[Case], again: list[str], same_chaos: list[str], as_json: bool) -> None:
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
        errors.print(f"  {own_name()} drill {shlex.join([*narrowed, *again])}")
    # A clean run can hold a write that few others have, such as a sweeper's restart.
    if failed or len(unreached) > totals["points"] / 10:
        raise typer.Exit(Exit.FAILED)
