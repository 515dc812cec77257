"""Verbs that run a local stack."""

import json
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from onceward.local.apps import app_folder, local_settings
from onceward.local.cli.common import (
    DATA,
    AsJson,
    Data,
    HostOption,
    Port,
    errors,
    local_sandbox,
    out,
    print_json,
)
from onceward.local.kits import kits_of
from onceward.local.processes import CannotStart
from onceward.local.stack import Host, InUse, Stack

app = typer.Typer()

OwnData = Annotated[Path | None, typer.Option("--data", help="Where the stack keeps its data and logs.")]
Seed = Annotated[bool, typer.Option("--seed", help="Fill it with work in each interesting state.")]
HOST_NAMES = {Host.FUNC: "func, from PATH", Host.EMBEDDED: "the embedded host", Host.NONE: "none; start it yourself"}


@contextmanager
def stopping_cleanly() -> Iterator[ExitStack]:
    """Takes SIGTERM as Ctrl-C, and lets neither cut the clean-up short."""
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    names = [
        name for name in names if name != "SIGHUP" or signal.getsignal(getattr(signal, name)) != signal.SIG_IGN
    ]  # nohup
    for name in names:
        signal.signal(getattr(signal, name), signal.default_int_handler)
    with ExitStack() as cleanup:
        try:
            yield cleanup
        finally:
            for name in names:
                signal.signal(getattr(signal, name), signal.SIG_IGN)


@contextmanager
def scratch_stack(data: Path | None, **options: Any) -> Iterator[Stack]:
    """A stack whose data is thrown away afterwards, unless a folder is given."""
    with stopping_cleanly() as cleanup:
        folder = data or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="onceward-")))
        yield cleanup.enter_context(Stack(folder, say=errors.print, **options))


@app.command()
def up(host: HostOption = Host.AUTO, port: Port = None, data: OwnData = None, fill: Seed = False) -> None:
    """Run Azurite, the sandbox and a host until Ctrl-C."""
    if fill and host is Host.NONE:
        raise typer.BadParameter("--seed needs a host.")
    of_kits = {name for kit in kits_of(app_folder()) for name in kit.settings("")}
    exported = {name: value for name, value in os.environ.items() if name.startswith("ONCEWARD_") or name in of_kits}
    own = {name: value for name, value in local_settings(app_folder()).items() if name not in os.environ}
    with stopping_cleanly() as cleanup:
        try:
            for number in count(1):
                folder = data or (DATA if number == 1 else DATA / f"stack-{number}")
                try:
                    stack = cleanup.enter_context(
                        Stack(folder, host, port, exported, usual_ports=True, defaults=own, say=out.print)
                    )
                    break
                except InUse:
                    if data:
                        raise
            if fill:
                stack.seed()
            _announce(stack, folder)
            while not (stopped := stack.stopped_service()):
                time.sleep(0.5)
            raise CannotStart(f"{stopped.name} has stopped. See {stopped.log}.")
        except KeyboardInterrupt:
            out.print("Stopping.")


def _announce(stack: Stack, folder: Path) -> None:
    out.print(f"Host     {HOST_NAMES[stack.host]}\nAPI      {stack.url}/api")
    out.print(f"Console  {stack.url}/api/console\nSandbox  {stack.sandbox.url}")
    out.print(f"Data     {folder}" + ("" if folder == DATA else f"  (give other verbs --data {folder})"))
    if stack.host is Host.NONE:
        _write_local_settings(stack)
        port = "" if stack.ports["host"] == 7071 else f" --port {stack.ports['host']}"
        out.print(f"\nWrote local.settings.json. In {stack.app}, run:\n\n  func start{port}")
    if example := next((kit.example for kit in stack.kits if kit.example), None):
        starter, body = example
        out.print(
            f"\nTry:\n\n  curl {stack.url}/api/{starter} -H 'Idempotency-Key: first' --json '{json.dumps(body)}'"
            f" -H 'Authorization: Bearer {stack.sandbox.token('clerk', [f'{starter}.submit'])}'"
        )
    out.print("\nReady. Ctrl-C stops it.")


def _write_local_settings(stack: Stack) -> None:
    """Keeps whatever else is in the file, and a copy of it if any value changes."""
    path = stack.app / "local.settings.json"
    content: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {"IsEncrypted": False}
    if any(content.get("Values", {}).get(name, value) != value for name, value in stack.settings().items()):
        out.print(f"Your earlier settings are in {path.replace(f'{path}.{int(time.time())}.bak')}.")
    content["Values"] = content.get("Values", {}) | stack.settings()
    path.write_text(json.dumps(content, indent=2) + "\n")


@app.command()
def token(
    user: Annotated[str, typer.Argument(help="Any name.")] = "developer",
    roles: Annotated[list[str] | None, typer.Argument(help="Each is SCENARIO.VERB. Default: all.")] = None,
    data: Data = DATA,
    as_json: AsJson = False,
) -> None:
    """Print a token that the local stack accepts."""
    sandbox = local_sandbox(data)
    known = sandbox.roles()
    if unknown := set(roles or []) - set(known):
        raise typer.BadParameter(f"{', '.join(sorted(unknown))} is not one of {', '.join(known)}")
    minted = sandbox.token(user, roles or known)
    print_json({"token": minted}) if as_json else print(minted)
