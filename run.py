"""python3 run.py VERB: sets up whatever is missing, then runs `onceward VERB`. Start with `demo` or `--help`.

This file runs on whichever Python the machine has, with the standard library alone.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
VERSION = "3.15"
WINDOWS = os.name == "nt"
PYTHON = VENV / ("Scripts/python.exe" if WINDOWS else "bin/python")
BASE = "python.exe" if WINDOWS else "bin/python3"
PINS = ROOT / "requirements-dev.txt"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output(*command: object) -> str:
    """What a command prints, or nothing if it fails or doesn't exist."""
    try:
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()


def step(message: str, *command: object) -> bool:
    """Runs a command quietly, with a dot every two seconds. Shows the end of its output if it fails."""
    print(f"{message} ", end="", file=sys.stderr, flush=True)
    started = time.monotonic()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    while True:
        try:
            log, _ = process.communicate(timeout=2)
            break
        except subprocess.TimeoutExpired:
            print(".", end="", file=sys.stderr, flush=True)
    say(
        f" failed:\n{log.decode(errors='replace')[-1500:]}"
        if process.returncode
        else f" {time.monotonic() - started:.0f} s"
    )
    return not process.returncode


def interpreters() -> Iterator[object]:
    """Places where the right Python may be, cheapest first. The last ones install it."""
    home = Path.home()
    yield sys.executable
    for folder in [*os.get_exec_path(), "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"]:
        yield shutil.which(f"python{VERSION}", path=folder)
    pyenv = Path(os.environ.get("PYENV_ROOT", home / ".pyenv"))
    for versions in (pyenv / "versions", pyenv / "pyenv-win/versions"):
        yield from (folder / BASE for folder in sorted(versions.glob(f"{VERSION}*"), reverse=True))
    yield output("py", f"-{VERSION}", "-c", "import sys; print(sys.executable)")
    yield output("uv", "python", "find", "--system", "--no-python-downloads", VERSION)
    prefix = ROOT / ".onceward/python"
    yield prefix / BASE
    for conda in filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))):
        options = "--override-channels", "-c", "conda-forge", f"python={VERSION}"
        if step(f"Installing Python {VERSION} from conda-forge", conda, "create", "-y", "-p", prefix, *options):
            yield prefix / BASE
    if shutil.which("uv") and step(f"Installing Python {VERSION} with uv", "uv", "python", "install", VERSION):
        yield output("uv", "python", "find", "--system", VERSION)


def is_suitable(python: object) -> bool:
    """A pyenv shim exists without working, Debian's build may lack ensurepip, and grpcio needs the GIL."""
    probe = (
        "import ensurepip, ssl, sysconfig as c; print(c.get_python_version(), not c.get_config_var('Py_GIL_DISABLED'))"
    )
    return bool(python) and output(python, "-c", probe) == f"{VERSION} True"


def set_up() -> None:
    inputs = b"".join(path.read_bytes() for path in (PINS, ROOT / "pyproject.toml")) + os.fsencode(ROOT)
    stamp, wanted = VENV / "onceward.stamp", hashlib.sha256(inputs).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not (is_suitable(PYTHON) and output(PYTHON, "-m", "pip", "--version")):
        python = next(filter(is_suitable, interpreters()), None)
        if python is None:
            sys.exit(f"Python {VERSION} is needed: get it from python.org, or with `pyenv install {VERSION}`.")
        if not step(f"Making a virtual environment with {python}", python, "-m", "venv", "--clear", VENV):
            sys.exit(1)
    pip = PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-deps"
    if not step("Installing the pinned packages (once, about a minute)", *pip, "-r", PINS, "-e", ROOT):
        sys.exit(1)
    stamp.write_text(wanted)


def main() -> None:
    set_up()
    command = [str(PYTHON), "-m", "onceward", *sys.argv[1:]]
    if not WINDOWS:
        os.execv(PYTHON, command)  # so that signals reach it
    signal.signal(signal.SIGINT, lambda *_: None)  # the console sends Ctrl-C to the child as well
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
