"""Which function app the local tools work on."""

import importlib.util
import json
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "app" if (_PACKAGE / "app/function_app.py").exists() else _PACKAGE.parent
"""The app that comes with the library: inside the package when installed from a wheel, else the checkout."""


def app_folder() -> Path:
    """The current folder if it is a function app, and otherwise the bundled one."""
    return Path.cwd() if Path("function_app.py").exists() else BUNDLED


def local_settings(app: Path) -> dict[str, str]:
    path = app / "local.settings.json"
    values = json.loads(path.read_bytes()).get("Values", {}) if path.exists() else {}
    return {name: str(value) for name, value in values.items()}


def import_file(path: Path) -> ModuleType:
    """Runs it anew, and leaves it out of `sys.modules`."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
