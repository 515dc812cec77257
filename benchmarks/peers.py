"""DBOS on PostgreSQL, and Restate, each beside a fresh sandbox and at the address where the app would be."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from benchmarks.sides import on_path, product, start
from onceward.local.processes import Service, free_port
from onceward.local.stack import Host, Stack
from onceward.local.waiting import until

RESTATE_STARTER = "/invoice/{number}/run/send"


class _Peer(Stack):
    """Its host is the peer's worker."""

    _launch: Callable[[], Service] | None = None

    def run_worker(self, running: ExitStack, command: list[object], answers_at: str) -> None:
        def launch() -> Service:
            worker = start(running, self, "worker", command, self.settings())
            worker.wait_for(answers_at)
            return worker

        self._launch = launch
        self.start_host()

    def start_host(self) -> None:
        if self._launch:
            self._worker = self._launch()

    def kill_host(self) -> None:
        self._worker.kill()


@contextmanager
def dbos() -> Iterator[Stack]:
    programs = Path(on_path("initdb", "PostgreSQL, such as conda-forge's postgresql")).parent
    # PostgreSQL refuses to run as root.
    as_a_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] * (os.geteuid() == 0)
    with product(Host.NONE, kind=_Peer) as stack, tempfile.TemporaryDirectory() as data, ExitStack() as running:
        if as_a_user:
            shutil.chown(data, "nobody")
        port = str(free_port())
        subprocess.run([*as_a_user, programs / "initdb", "-U", "dbos", data], check=True, capture_output=True)
        address = ["-h", "127.0.0.1", "-p", port]
        start(running, stack, "postgres", [*as_a_user, programs / "postgres", "-D", data, "-k", data, *address])
        until(lambda: subprocess.call([programs / "pg_isready", "-q", *address]) == 0, "PostgreSQL to start")
        command = [sys.executable, "-m", "benchmarks.dbos_app", stack.ports["host"]]
        assert isinstance(stack, _Peer)
        stack.run_worker(running, [*command, f"postgresql://dbos@127.0.0.1:{port}/dbos"], f"{stack.url}/openapi.json")
        yield stack


@contextmanager
def restate() -> Iterator[Stack]:
    program = on_path("restate-server", "npm's @restatedev/restate-server")
    with product(Host.NONE, kind=_Peer) as stack, ExitStack() as running:
        admin, handler = (f"127.0.0.1:{free_port()}" for _ in range(2))
        settings = {
            "RESTATE_DISABLE_TELEMETRY": "true",
            "RESTATE_LOG_FILTER": "warn",
            "RESTATE_BASE_DIR": str(stack.data / "restate"),
            "RESTATE_INGRESS__BIND_PORT": str(stack.ports["host"]),
            "RESTATE_ADMIN__BIND_PORT": admin.partition(":")[2],
        }
        listening = ["--listen-mode", "tcp", "--bind-ip", "127.0.0.1", "--bind-port", free_port()]
        server = start(running, stack, "restate", [program, *listening], settings)
        command: list[object] = [sys.executable, "-m", "hypercorn", "-b", handler, "benchmarks.restate_app:app"]
        assert isinstance(stack, _Peer)
        stack.run_worker(running, command, f"http://{handler}/health")
        server.wait_for(f"http://{admin}/deployments", "deployments")
        httpx.post(f"http://{admin}/deployments", json={"uri": f"http://{handler}"}, trust_env=False).raise_for_status()
        server.wait_for(f"{stack.url}/restate/health", "invoice")
        yield stack
