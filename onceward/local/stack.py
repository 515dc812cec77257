"""Azurite, the sandbox and a host, started together and stopped in order."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import psutil
from filelock import FileLock, Timeout

from onceward.local import azurite
from onceward.local.apps import app_folder
from onceward.local.client import Client
from onceward.local.kits import kits_of
from onceward.local.processes import CannotStart, Service, cache_folder, free_port, kill_all
from onceward.local.remote import Sandbox
from onceward.local.waiting import until
lazy from onceward.local.sandbox import relay
lazy from onceward.local.sandbox.settings import app_settings

_PREFERRED = {"host": 7071, "sandbox": 7070, "blob": 10000, "queue": 10001, "table": 10002}
_PROXIES = ("blob_proxy", "table_proxy")

BRISK = {
    "ONCEWARD_SWEEP_SCHEDULE": "* * * * * *",
    "ONCEWARD_PATIENCE": "3",
    "ONCEWARD_FIRST_RETRY": "0.3",
}
"""Settings that shorten waits, and change no rule."""


class Host(StrEnum):
    AUTO = "auto"
    FUNC = "func"
    EMBEDDED = "embedded"
    NONE = "none"

    def chosen(self) -> Host:
        found = shutil.which("func")
        if self is Host.FUNC and not found:
            raise CannotStart("func is not on PATH: install Azure Functions Core Tools 4, or use --host embedded.")
        return (Host.FUNC if found else Host.EMBEDDED) if self is Host.AUTO else self


class InUse(CannotStart):
    pass


def addresses(data: Path) -> dict[str, int]:
    """The ports of the stack that last ran on this folder."""
    path = data / "ports.json"
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


@dataclass
class Stack:
    data: Path
    host: Host = Host.AUTO
    port: int | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)
    usual_ports: bool = False
    storage_faults: bool = False
    """Sends the ledger's requests through the sandbox."""
    workers: int = 1
    app: Path = field(default_factory=app_folder)
    kits_from: Path = field(default_factory=app_folder)
    """The app whose kits the sandbox plays."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Settings that give way to the stack's own."""
    relayed: Mapping[str, str] = field(default_factory=dict)
    """The same, and those that point at a server on loopback are led through the sandbox."""
    say: Callable[[str], object] = lambda _: None

    def __enter__(self) -> Self:
        self.host, self.data = self.host.chosen(), self.data.resolve()
        if not (self.app / "host.json").exists():
            raise CannotStart(f"A function app needs a host.json, and {self.app} has none. The tutorial has one.")
        self.kits = kits_of(self.kits_from)
        self._host: Service | None = None
        self._hub: str | None = None
        (self.data / "logs").mkdir(parents=True, exist_ok=True)
        self._cleanup = ExitStack()
        with self._cleanup:
            try:
                self._cleanup.enter_context(FileLock(self.data / "lock", timeout=0))
            except Timeout:
                raise InUse(f"Another stack is using {self.data}. Give this one its own with --data.") from None
            self._choose_ports()
            self._start_services()
            self._cleanup.callback(self.stop_host)
            self.start_host()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _choose_ports(self) -> None:
        wanted = addresses(self.data) | (_PREFERRED if self.usual_ports else {})
        wanted |= {"host": self.port} if self.port else {}
        self.ports: dict[str, int] = {}
        for name in (*_PREFERRED, *_PROXIES):
            self.ports[name] = self._reserve(wanted.get(name, 0))
        if self.port and self.ports["host"] != self.port:
            self.say(f"Port {self.port} is in use, so the host takes {self.ports['host']}.")
        (self.data / "ports.json").write_text(json.dumps(self.ports))
        self.url = f"http://127.0.0.1:{self.ports['host']}"
        self.sandbox = Sandbox(f"http://127.0.0.1:{self.ports['sandbox']}")
        self._cleanup.callback(self.sandbox.http.close)

    def _reserve(self, preferred: int) -> int:
        """A lock file keeps a stack that starts at the same moment from choosing the same port."""
        while True:
            port, preferred = free_port(preferred), 0
            with suppress(Timeout):
                self._cleanup.enter_context(FileLock(cache_folder("ports") / f"{port}.lock", timeout=0))
                return port

    def _start_services(self) -> None:
        ports = self.ports
        storage = azurite.start(self.data / "azurite", ports, self.log("azurite"), self.say)
        self._cleanup.callback(storage.stop)
        proxies = [f"{ports[name]}={ports[name.removesuffix('_proxy')]}" for name in _PROXIES]
        command = [
            sys.executable,
            "-m",
            "onceward.local.sandbox",
            self.data / "sandbox",
            self.app.resolve(),
            self.kits_from.resolve(),
            ports["sandbox"],
            ports["host"],
            *proxies,
        ]
        sandbox = Service("The sandbox", command, self.log("sandbox"), self.settings())
        self._cleanup.callback(sandbox.stop)
        self._services = [storage, sandbox]
        sandbox.wait_for(f"{self.sandbox.url}/oidc/keys")
        if ports_behind := relay.rerouted(self.relayed, self.sandbox.url)[1]:
            self.sandbox.turn(**{relay.KNOB: ports_behind})
        storage.wait_for(f"http://127.0.0.1:{ports['table']}")

    def log(self, name: str) -> Path:
        return self.data / "logs" / f"{name}.log"

    def settings(self) -> dict[str, str]:
        """Only the overrides can point the app anywhere but at the sandbox."""
        proxied = self.ports | {name.removesuffix("_proxy"): self.ports[name] for name in _PROXIES}
        return {
            **self.defaults,
            **relay.rerouted(self.relayed, self.sandbox.url)[0],
            "FUNCTIONS_WORKER_RUNTIME": "python",
            "languageWorkers:python:defaultExecutablePath": sys.executable,
            "AzureWebJobsStorage": azurite.connection_string(self.ports),
            "ONCEWARD_STORAGE": azurite.connection_string(proxied if self.storage_faults else self.ports),
            **({"AzureFunctionsJobHost__extensions__durableTask__hubName": self._hub} if self._hub else {}),
            **app_settings(self.sandbox.url, self.kits),
            **self.overrides,
        }

    def start_host(self) -> None:
        if self.host is Host.NONE:
            return
        port, env = self.ports["host"], self.settings() | {"FUNCTIONS_CORE_TOOLS_TELEMETRY_OPTOUT": "1"}
        # Core Tools falls back to PATH, as it must where a shell wrapper drops a variable with colons in its name.
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        embedded = [sys.executable, "-m", "onceward.local.host", port, self.workers]
        command = embedded if self.host is Host.EMBEDDED else [shutil.which("func"), "start", "--port", port]
        self._host = Service("The host", command, self.log("host"), env, self.app)
        self._host.wait_for(f"{self.url}/api/health/onceward", "storage")

    def stop_host(self) -> None:
        if self._host:
            self._host.stop(by_signal=self.host is Host.FUNC)

    def restart_host(self, overrides: Mapping[str, str]) -> None:
        self.stop_host()
        self.overrides = overrides
        self.start_host()

    def kill_host(self) -> None:
        assert self._host
        self._host.kill()

    def lose_task_hub(self) -> None:
        """Kills the host, and starts one on an empty task hub."""
        self.kill_host()
        self._hub = f"hub{os.urandom(4).hex()}"
        self.start_host()

    def worker_processes(self) -> list[psutil.Process]:
        assert self._host
        found = []
        for process in self._host.descendants():
            with suppress(psutil.NoSuchProcess):
                if any(word.endswith(("worker", "worker.py")) for word in process.cmdline()):
                    found.append(process)
        return found

    def kill_worker(self) -> None:
        """Kills the worker outright. The host starts another."""
        victims = until(self.worker_processes, "a worker to kill")
        kill_all(victims)
        until(lambda: not set(victims) & set(self.worker_processes()), "the worker to die")

    def stopped_service(self) -> Service | None:
        return next((service for service in [*self._services, self._host] if service and not service.alive), None)

    def seed(self) -> dict[str, str]:
        """Fills it with work in each interesting state. Gives the work's ids, by what each shows."""
        series = os.urandom(2).hex().upper()
        return {shows: work_id for kit in self.kits for shows, work_id in kit.seed(self, series).items()}

    def client(self, user: str, *roles: str, **claims: Any) -> Client:
        client = Client(self.url, self.sandbox.token(user, list(roles), **claims))
        self._cleanup.callback(client.http.close)
        return client
