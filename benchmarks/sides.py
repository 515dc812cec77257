"""The product, plain Durable Functions and Temporal, each on a fresh Azurite and sandbox, with the same settings."""

import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from onceward.local.apps import BUNDLED
from onceward.local.processes import CannotStart, Service, free_port
from onceward.local.stack import Host, Stack

# Pacing stays on, at a rate that never makes a call wait.
SETTINGS = {
    "ONCEWARD_XERO_CALLS_AT_ONCE": "100",
    "ONCEWARD_XERO_CALLS_PER_MINUTE": "1000000",
    "ONCEWARD_XERO_CALLS_PER_DAY": "100000000",
}
_CHANCE = random.Random()


def invoices(count: int, *, large: bool = False) -> list[dict[str, str]]:
    """New on every run."""
    return [
        {
            "supplier": _CHANCE.choice(["Acme Ltd", "Contoso GmbH", "Fabrikam SA"]),
            "number": f"{_CHANCE.getrandbits(56):X}-B",
            "issued": f"2026-{_CHANCE.randint(1, 12):02}-{_CHANCE.randint(1, 28):02}",
            "currency": _CHANCE.choice(["EUR", "USD", "GBP"]),
            "payable": f"{_CHANCE.uniform(1, 4000) + 6000 * large:.2f}",
            "description": " ".join(_CHANCE.choices(["paper", "Büro", "cables", "repair"], k=_CHANCE.randint(1, 12))),
        }
        for _ in range(count)
    ]


def as_csv(items: list[dict[str, str]]) -> bytes:
    return "\n".join([",".join(items[0]), *(",".join(item.values()) for item in items)]).encode()


def on_path(name: str, source: str) -> str:
    if path := shutil.which(name):
        return path
    raise CannotStart(f"{name} is not on PATH: get {source}.")


def start(running: ExitStack, stack: Stack, name: str, command: list[object], env: Mapping[str, str] = {}) -> Service:
    service = Service(name, command, stack.log(name), env, BUNDLED)
    running.callback(service.kill)
    return service


@contextmanager
def product(
    host: Host, settings: dict[str, str] | None = None, kind: type[Stack] = Stack, **options: Any
) -> Iterator[Stack]:
    with (
        tempfile.TemporaryDirectory() as folder,
        kind(Path(folder), host, overrides=SETTINGS | (settings or {}), **options) as stack,
    ):
        stack.sandbox.turn(xero_calls_per_minute=0)
        yield stack


@contextmanager
def other_app(name: str, host: Host) -> Iterator[Stack]:
    """One of the function apps beside this file."""
    with tempfile.TemporaryDirectory() as folder:
        for file in (BUNDLED / "host.json", Path(__file__).with_name(name) / "function_app.py"):
            shutil.copy(file, folder)
        with product(host, app=Path(folder)) as stack:
            yield stack


plain = partial(other_app, "plain")


@contextmanager
def temporal() -> Iterator[Stack]:
    program = on_path("temporal", "the Temporal CLI, such as conda-forge's temporalio-cli")
    with product(Host.NONE) as stack, ExitStack() as running:
        port, web = free_port(), free_port()
        options = [
            "--ip",
            "127.0.0.1",
            "--port",
            port,
            "--http-port",
            web,
            "--headless",
            "--db-filename",
            stack.data / "temporal.db",
        ]
        server = start(running, stack, "temporal", [program, "server", "start-dev", *options])
        server.wait_for(f"http://127.0.0.1:{web}/api/v1/namespaces/default", "REGISTERED")
        command = [sys.executable, "-m", "benchmarks.temporal_app", stack.ports["host"], f"127.0.0.1:{port}"]
        worker = start(running, stack, "host", command, stack.settings())
        worker.wait_for(f"{stack.url}/api/health", "storage")
        yield stack
