"""The `start` verb, which takes any workflow's fields from the app's OpenAPI document."""

import json
import uuid
from typing import Annotated, Any

import httpx
import typer
from pydantic.alias_generators import to_snake
from typer.core import TyperGroup

from onceward.domain.base import Json
from onceward.local.cli.common import Key, Session, connected, errors
from onceward.local.cli.report import Watch, report
from onceward.local.client import Refusal

ANY = "NAME"


class _AnyName(TyperGroup):
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return super().get_command(ctx, cmd_name) or super().get_command(ctx, ANY)


start = typer.Typer(cls=_AnyName, help="Start work.", no_args_is_help=True)


@start.callback()
def _group() -> None:
    """Keeps it a group when `NAME` is its only command."""


def start_work(session: Session, starter: str, body: object, key: str | None, watch: bool) -> None:
    key = key or str(uuid.uuid4())
    try:
        work = session.client.start(starter, body, key)
    except (httpx.TransportError, Refusal) as error:
        if not isinstance(error, Refusal) or (error.status >= 500 and not str(error).startswith("Not configured")):
            errors.print(f"It may have been admitted. Send it again with --key {key}, or it could start twice.")
        raise
    report(session, work["workId"], watch=watch)


@start.command(ANY, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@connected("requester")
def any_workflow(
    session: Session,
    context: typer.Context,
    body: Annotated[str, typer.Option(help="Fields as a JSON object.")] = "{}",
    key: Key = None,
    watch: Watch = False,
) -> None:
    """Start the workflow of this name. Give its required fields in order, or any as --field VALUE."""
    starter, schema = _find(session.client.call("GET", "openapi.json"), context.info_name or ANY)
    if not isinstance(given := _json(body, "--body"), dict):
        raise typer.BadParameter("This must be a JSON object.", param_hint="--body")
    start_work(session, starter, given | _fields(context.args, schema, given), key, watch)


def _find(document: Json, name: str) -> tuple[str, Json]:
    """The starter's path under /api, and the schema of its body."""
    posts = {path: methods["post"] for path, methods in document["paths"].items() if "post" in methods}
    paths = {post["x-workflow"]: path for path, post in posts.items() if "x-workflow" in post}
    if name not in paths:
        raise typer.BadParameter(f"No workflow named {name} has a starter. These do: {', '.join(paths) or 'none'}.")
    reference = posts[paths[name]]["requestBody"]["content"]["application/json"]["schema"]["$ref"]
    return paths[name].removeprefix("/api/"), document["components"]["schemas"][reference.rpartition("/")[2]]


def _fields(words: list[str], schema: Json, given: Json) -> Json:
    options = {f"--{to_snake(name).replace('_', '-')}": name for name in schema["properties"]}
    typed: dict[str, str] = {}
    unnamed, rest = [], iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if not word.startswith("--"):
            unnamed.append(word)
        elif option not in options:
            raise typer.BadParameter(f"There is no {option}. The fields are {', '.join(options)}.")
        elif (text := value if equals else next(rest, None)) is None:
            raise typer.BadParameter(f"{option} needs a value.")
        else:
            typed[options[option]] = text
    still_wanted = [name for name in schema.get("required", []) if name not in typed and name not in given]
    if len(unnamed) != len(still_wanted):
        raise typer.BadParameter(f"{len(unnamed)} values were given for: {', '.join(still_wanted) or 'no field'}.")
    typed |= dict(zip(still_wanted, unnamed, strict=True))
    return {name: _value(name, text, schema["properties"][name]) for name, text in typed.items()}


def _value(name: str, text: str, schema: Json) -> object:
    """Text stays as typed wherever the field takes text, so that an amount keeps its digits."""
    kinds = [choice.get("type") for choice in schema.get("anyOf", [schema])]
    may_be_an_enum = None in kinds and not text.startswith(("{", "["))
    return text if "string" in kinds or may_be_an_enum else _json(text, name)


def _json(text: str, what: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        raise typer.BadParameter(f'{text!r} is not JSON, such as 12, true or ["a", "b"].', param_hint=what) from None
