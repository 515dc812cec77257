"""The `demo` verb."""

import typer

from onceward.domain.base import Json
from onceward.local.apps import app_folder
from onceward.local.cli.common import AsJson, Exit, HostOption, Port, errors, out, print_json, print_table
from onceward.local.cli.stacks import HOST_NAMES, OwnData, scratch_stack
from onceward.local.kits import kits_of
from onceward.local.processes import CannotStart
from onceward.local.stack import Host
lazy from onceward.local.drill.demo import tell_all
lazy from onceward.local.drill.judge import Case
lazy from onceward.local.drill.tags import Tags

app = typer.Typer()


@app.command()
def demo(host: HostOption = Host.AUTO, port: Port = None, data: OwnData = None, as_json: AsJson = False) -> None:
    """Tell each scenario's story against the sandbox, with real crashes."""
    console, tags, kits = errors if as_json else out, Tags(), kits_of(app_folder())
    if not any(story.scene for kit in kits for story in kit.stories):
        raise CannotStart(
            f"The app in {app_folder()} has no story with a scene. For the bundled demo, leave its folder."
        )
    with scratch_stack(data, host=host, port=port, overrides=tags.settings(kits)) as stack:
        console.print(f"Running on {HOST_NAMES[stack.host]}. Every provider is the sandbox.")
        told = tell_all(stack, tags, console.print)
    verdicts = [_verdict(scenario, cases) for scenario, cases in told.items()]
    if as_json:
        print_json(verdicts)
    else:
        out.print()
        rows = [
            (scenario, case.story.name, effect, case.expected[effect], case.recorded[effect])
            for scenario, cases in told.items()
            for case in cases
            for effect in case.expected | case.recorded
        ]
        print_table(["Scenario", "Story", "Effect", "Expected", "Recorded"], rows, "What the providers recorded")
        out.print(f"\n{sum(v['duplicates'] for v in verdicts)} duplicates, {sum(v['lost'] for v in verdicts)} lost.")
    if not all(verdict["ok"] for verdict in verdicts):
        errors.print("\n".join(f"{c.story.name}: {c.findings}" for cases in told.values() for c in cases if c.findings))
        raise typer.Exit(Exit.FAILED)


def _verdict(scenario: str, cases: list[Case]) -> Json:
    """Duplicates are all effects beyond those expected, whether repeats or ones that should never have happened."""
    return {
        "name": scenario,
        "ok": not any(case.findings for case in cases),
        "duplicates": sum((case.recorded - case.expected).total() for case in cases),
        "lost": sum(len(case.findings.get("lost", [])) for case in cases),
    }
