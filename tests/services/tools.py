"""Installs and runs the real programs that these tests need. Each is installed once, in the temporary folder."""

import getpass
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from onceward.local.processes import Service
from tests.support import ROOT

# Not the user's cache, which OpenSearch can't read when root hands it to another user.
TOOLS = Path(tempfile.gettempdir()) / f"onceward-tools-{getpass.getuser()}"


def installed(name, install):
    TOOLS.mkdir(mode=0o755, exist_ok=True)
    folder = TOOLS / name
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / "installed").touch()
    return folder


def run(*command, code=0, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def conda(name, *packages):
    if not shutil.which("micromamba"):
        pytest.skip(f"{name} comes from conda-forge, and micromamba is not on PATH")
    return installed(
        name, lambda folder: run("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages)
    )


def pip(name, *packages):
    """The `bin` folder of an environment of its own."""

    def install(folder):
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/python", "-m", "pip", "install", "-q", *packages)

    return installed(name, install) / "bin"


def npm(name, package):
    return installed(name, lambda folder: run("npm", "install", "--prefix", folder, "--ignore-scripts", package))


@contextmanager
def serving(name, command, folder, url, expected="", **options):
    service = Service(name, command, folder / f"{name}.log", **options)
    try:
        service.wait_for(url, expected)
        yield service
    finally:
        service.stop(by_signal=True)


CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def environment(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder, "install", "-q", "--no-compile", *requirements, env=CLEAN)
    return folder / "bin"


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT)
    return next(folder.glob("*.whl"))
