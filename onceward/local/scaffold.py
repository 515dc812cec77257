"""A new function app, from the starter that comes with the library."""

import json
import re
import shutil
from importlib.metadata import distribution
from pathlib import Path

from onceward.domain.problems import Conflict
from onceward.local.apps import BUNDLED

_LEFT_OUT = shutil.ignore_patterns("__pycache__", ".onceward", ".pytest_cache", "local.settings.json*")


def write_app(folder: Path) -> list[str]:
    if folder.exists() and not (folder.is_dir() and all(each.name in (".git", ".venv") for each in folder.iterdir())):
        raise Conflict(f"{folder} is not empty. Give a new folder.")
    shutil.copytree(BUNDLED / "examples/starter", folder, ignore=_LEFT_OUT, dirs_exist_ok=True)
    shutil.copytree(BUNDLED / "infra/app", folder / "infra")
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-").ljust(2, "0")  # as azd allows
    for file, old, new in (
        ("azure.yaml", "name: starter", f"name: {name}"),
        ("README.md", "# starter", f"# {folder.resolve().name}"),
        ("requirements.txt", "httpx", f"{requirement()}\nhttpx"),
    ):
        (folder / file).write_text((folder / file).read_text("utf-8").replace(old, new, 1), "utf-8")
    return sorted(each.name for each in folder.iterdir())


def requirement() -> str:
    """The line that installs the library from where this copy came from, as the installer recorded that."""
    installed = distribution("onceward")
    if not (origin := json.loads(installed.read_text("direct_url.json") or "null")):
        return f"onceward=={installed.version}"
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f"onceward @ {url}" + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")
