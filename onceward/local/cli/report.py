"""A piece of work's status, for people or for scripts."""

import json
import time
from typing import Annotated

import typer
from rich.console import Console

from onceward.domain.base import Json
from onceward.domain.work import State
from onceward.local.cli.common import Exit, Session, errors, out, plain, print_json
from onceward.local.client import Client

WorkId = Annotated[str, typer.Argument(metavar="WORK_ID")]
Watch = Annotated[bool, typer.Option("--watch", help="Follow until it is done or needs a person.")]


def report(session: Session, work_id: str, *, watch: bool = False) -> None:
    """When watching, the exit code says how the work ended."""
    status = _follow(session.client, work_id) if watch else session.client.status(work_id)
    print_json(status) if session.as_json else _describe(status)
    if watch and _has_children_that_wait(status["details"]):
        raise typer.Exit(Exit.NEEDS_A_PERSON)
    if watch and not status["succeeded"]:
        raise typer.Exit(Exit.FAILED if status["state"] == State.DONE else Exit.NEEDS_A_PERSON)


def _has_children_that_wait(details: Json) -> bool:
    """Work that others were started from may list them as `held`."""
    held = details.get("held")
    rows = [row for row in held if isinstance(row, dict) and "workId" in row] if isinstance(held, list) else []
    return any(row.get("state") != State.DONE for row in rows)


def _follow(client: Client, work_id: str) -> Json:
    after, shown = 0, None
    while True:
        status = client.status(work_id)
        for entry in client.timeline(work_id, after):
            facts = [entry["decision"], entry["reason"], entry["by"] and f"by {entry['by']['name']}", entry["note"]]
            errors.print(plain(" ".join([entry["at"][11:19], entry["phase"], entry["event"], *filter(None, facts)])))
            after = entry["seq"]
        progress = status["details"].get("counts") or status["details"].get("stages")
        if isinstance(progress, dict) and progress != shown:
            errors.print(plain(", ".join(f"{name}: {value}" for name, value in progress.items())))
            shown = progress
        if status["state"] != State.RUNNING:
            return status
        time.sleep(0.5)


def _describe(status: Json) -> None:
    ending = " (not a success)" * (status["state"] == State.DONE and not status["succeeded"])
    out.print(f"{status['workId']}  {plain(status['title'])}\n{status['state']}: {status['phase']}{ending}")
    if status["trouble"]:
        out.print(f"Being tried again: {plain(status['trouble'])}")
    if (approval := status["approval"]) and not approval["decision"]:
        waits = f"Waits for {approval['owner']} until {approval['deadline'][:16]} UTC."
        out.print(plain(" ".join([waits, *approval["reasons"]])))
        out.print(f"Fingerprint {approval['fingerprint']}")
        for name, label in approval.get("options", {}).items():
            out.print(plain(f"--option {name}: {label}"))
    if item := status["attention"]:
        out.print(f"{item['kind']} ({item['reason']}). {plain(item['known'])}\n{item['check']}")
        if effect := status["effects"].get(item["effect"]):
            out.print(f"Effect {item['effect']}, key {effect['key']}")
        out.print(f"Resolutions: {', '.join(item['resolutions'])}")
    print_facts(status["details"])


def print_facts(facts: Json, console: Console = out, indent: str = "  ") -> None:
    for name, value in facts.items():
        if isinstance(value, dict) and value:
            console.print(plain(f"{indent}{name}:"))
            print_facts(value, console, indent + "  ")
        elif isinstance(value, list) and value:
            lines = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in value[:20]]
            lines += [f"and {len(value) - 20} more; see --json"] * (len(value) > 20)
            console.print(f"{indent}{plain(name)}:" + "".join(f"\n{indent}  - {plain(line)}" for line in lines))
        elif value not in (None, [], {}):
            console.print(plain(f"{indent}{name}: {value}"))
