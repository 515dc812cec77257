"""Turns templates into responses. Everything is escaped, and the policy allows only this app's own style and script."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from onceward.domain.approvals import may_decide
from onceward.domain.base import digest
from onceward.runtime.registry import Registry
from onceward.web.context import current_caller, current_registry, current_session
from onceward.web.routes import routes_of

ROOT = "/api/console"
_FOLDER = Path(__file__).with_name("templates")
_STYLE, _SCRIPT = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("console.css", "refresh.js"))


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; connect-src 'self'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def csrf_token() -> str:
    """Only someone who can read the session cookie can work it out."""
    return digest("csrf", current_session.get(""))


def _words(code: object) -> str:
    """`in_review`, `minReplicas` and `NeedsIntervention` as people write them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(code)).replace("_", " ").lower()
    return spaced.capitalize()


def _when(moment: datetime | str) -> Markup:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    seconds = (moment - datetime.now(UTC)).total_seconds()
    size, unit = next(
        ((s, u) for s, u in ((86_400, "day"), (3600, "hour"), (60, "minute")) if abs(seconds) >= s), (0, "")
    )
    count = round(abs(seconds) / size) if size else 0
    span = f"{count} {unit}{'s' * (count != 1)}" if size else "moments"
    text = f"in {span}" if seconds > 0 else f"{span} ago"
    return Markup('<time datetime="{}" title="{:%Y-%m-%d %H:%M:%S} UTC">{}</time>').format(
        moment.isoformat(), moment, text
    )


@cache
def _templates(registry: Registry) -> Environment:
    folders = [_FOLDER, *filter(None, (routes_of(workflow).templates for workflow in registry.workflows.values()))]
    templates = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    own = {f"{name}.html" for name in registry.workflows} & set(FileSystemLoader(folders[1:]).list_templates())

    def panel(kind: str, macro: str) -> Any:
        """The scenario's own macro for this kind of work, if it has one."""
        return getattr(templates.get_template(f"{kind}.html").module, macro, None) if f"{kind}.html" in own else None

    templates.filters |= {"words": _words, "when": _when}
    templates.globals.update(root=ROOT, style=Markup(_STYLE), script=Markup(_SCRIPT), csrf=csrf_token, panel=panel)
    templates.globals.update(me=lambda: current_caller.get(None), may_decide=may_decide)
    return templates


def render(template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    page = _templates(current_registry.get()).get_template(f"{template}.html").render(page=template, **values)
    return HTMLResponse(page, status_code, _HEADERS)
