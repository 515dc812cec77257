"""docs/settings.md, from the settings classes of the app in the current folder.

python -m onceward.local.reference > docs/settings.md
"""

import json
from datetime import timedelta
from importlib import import_module

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from onceward.runtime.settings import Settings

_INTRODUCTION = """# Settings

Settings are app settings in Azure, and environment variables or `local.settings.json` locally. This page is generated
from the app's `Settings` classes. A scenario whose required settings are missing answers 503 and names them; the
others are not affected. A duration is a number of seconds, or ISO 8601 such as `P30D`. URLs must be https, except on
loopback. Keep those marked secret in Key Vault."""


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    shown = TypeAdapter(timedelta).dump_python(value, mode="json") if isinstance(value, timedelta) else value
    return "" if shown is None else f"`{shown if isinstance(shown, str) else json.dumps(shown)}`".replace("|", r"\|")


def groups() -> list[type[Settings]]:
    """The library's come first."""
    import_module("function_app")
    return sorted(
        Settings.__subclasses__(), key=lambda group: (not group.__module__.startswith("onceward."), group.__module__)
    )


def settings_page() -> str:
    lines = [_INTRODUCTION]
    for group in groups():
        lines += [
            f"\n## `{group.variable('')}`\n\n{group.__doc__}\n",
            "| Setting | Default | Meaning |",
            "| --- | --- | --- |",
        ]
        for name, field in group.model_fields.items():
            secret = " (secret)" if "SecretStr" in str(field.annotation) else ""
            lines.append(f"| `{group.variable(name)}`{secret} | {_default(field)} | {field.description} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(settings_page())
