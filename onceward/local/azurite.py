"""Installs and starts Azurite."""

import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock

from onceward.local.processes import CannotStart, Service, cache_folder

VERSION = "3.38.0"
SERVICES = ("blob", "queue", "table")
# Azurite's published development account.
_ACCOUNT = "devstoreaccount1"
_KEY = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="


def connection_string(ports: Mapping[str, int]) -> str:
    endpoints = (f"{name.title()}Endpoint=http://127.0.0.1:{ports[name]}/{_ACCOUNT};" for name in SERVICES)
    return f"DefaultEndpointsProtocol=http;AccountName={_ACCOUNT};AccountKey={_KEY};{''.join(endpoints)}"


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise CannotStart(f"Azurite needs {name}: install Node.js 26 or later from https://nodejs.org.")


def install(say: Callable[[str], object]) -> Path:
    folder = cache_folder(f"azurite-{VERSION}")
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            command = [_program("npm"), "install", "--prefix", str(folder), "--ignore-scripts", f"azurite@{VERSION}"]
            say(f"Installing Azurite {VERSION} with npm (once, about 20 s)")
            done = subprocess.run([*command, "--no-audit", "--no-fund"], capture_output=True, text=True, check=False)
            if done.returncode:
                raise CannotStart(f"npm could not install Azurite:\n{done.stderr[-1500:]}")
            (folder / "installed").touch()
    return folder / "node_modules/azurite/dist/src/azurite.js"


def start(folder: Path, ports: Mapping[str, int], log: Path, say: Callable[[str], object]) -> Service:
    node, script = _program("node"), install(say)
    folder.mkdir(exist_ok=True)
    addresses = [word for name in SERVICES for word in (f"--{name}Host", "127.0.0.1", f"--{name}Port", ports[name])]
    options = ["--location", folder, "--silent", "--disableTelemetry", "--skipApiVersionCheck", *addresses]
    return Service("Azurite", [node, "--require", Path(__file__).with_name("lifeline.cjs"), script, *options], log)
