"""The deployment zip: an app's files, the library without its local tools, and the requirements of both."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from onceward.domain.problems import Conflict

_LIBRARY = Path(__file__).parents[1]
_LIBRARY_PINS = Path(__file__).with_name("library-requirements.txt")
_NEVER = (".*", "__pycache__", "local.settings.json*", "*.zip")
_NOT_OF_THE_APP = ("/onceward", "/tests", "/local", "/local.py", "/scenarios/*/local", "/scenarios/*/local.py")
_NOT_OF_THE_LIBRARY = ("/local", "/testing", "/app", "/kit.py", "/__main__.py")


def _contents(app: Path) -> dict[str, bytes]:
    contents = dict(_files(app, [*_lines(app / ".funcignore"), *_NOT_OF_THE_APP]))
    contents |= {f"onceward/{name}": content for name, content in _files(_LIBRARY, [*_NOT_OF_THE_LIBRARY])}
    own = [line for line in _lines(app / "requirements.txt") if not re.match(r"(?i)onceward(?![\w.-])", line)]
    pins = [line for line in _lines(_LIBRARY_PINS) if line not in own and not line.startswith("#")]
    contents["requirements.txt"] = "\n".join([*own, *pins, ""]).encode()
    return contents


def write_folder(app: Path, output: Path) -> list[str]:
    """It replaces an earlier package, and nothing else."""
    is_a_package = (output / "onceward/mounting.py").exists() and not (output / "onceward/local").exists()
    if output.exists() and any(output.iterdir()) and not is_a_package:
        raise Conflict(f"{output} holds something other than a package. Give another folder.")
    shutil.rmtree(output, ignore_errors=True)
    for name, content in (contents := _contents(app)).items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_bytes(content)
    return sorted(contents)


def write_zip(app: Path, output: Path) -> list[str]:
    """The same sources give the same bytes."""
    contents = _contents(app)
    output.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in sorted(contents.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return sorted(contents)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []


def _files(root: Path, left_out: list[str]) -> Iterator[tuple[str, bytes]]:
    """A virtual environment is left out under any name."""
    ignored = GitIgnoreSpec.from_lines([*left_out, *_NEVER])
    for folder, folders, files in root.walk():
        inside = folder.relative_to(root)
        folders[:] = [
            name
            for name in folders
            if not (ignored.match_file(f"{(inside / name).as_posix()}/") or (folder / name / "pyvenv.cfg").exists())
        ]
        for name in files:
            if not ignored.match_file(inside / name):
                yield (inside / name).as_posix(), (folder / name).read_bytes()
