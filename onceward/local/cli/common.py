"""Options and output that the verbs share."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
lazy from azure.core.exceptions import ClientAuthenticationError
lazy from azure.identity import AzureCliCredential

from onceward.domain.problems import Unauthenticated
from onceward.local.client import Client
from onceward.local.processes import CannotStart
from onceward.local.remote import Sandbox
from onceward.local.stack import Host, addresses
from onceward.runtime.settings import is_loopback

DATA = Path(".onceward")

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class Exit(IntEnum):
    REFUSED = 1
    UNREACHABLE = 3
    FAILED = 4
    NEEDS_A_PERSON = 5


AppFolder = Annotated[Path | None, typer.Option("--app", exists=True, help="Another function app's folder.")]
Scenario = Annotated[str | None, typer.Option(help="Only this scenario, workflow or story.")]
Example = Annotated[str | None, typer.Option("--input", help="An example input: JSON, or a file of it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
HostOption = Annotated[Host, typer.Option("--host", help="auto takes func if it is on PATH, else the embedded host.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The host's port, if it is free.")]
Data = Annotated[Path, typer.Option(help="The local stack's data folder.")]
Url = Annotated[str | None, typer.Option(envvar="ONCEWARD_URL", help="A deployed app. Default: the local stack.")]
Token = Annotated[str | None, typer.Option(envvar="ONCEWARD_TOKEN", help="An access token. Default: a sandbox one.")]
Scope = Annotated[str | None, typer.Option(envvar="ONCEWARD_SCOPE", help="Use your `az login`: api://ID/.default.")]
As = Annotated[str | None, typer.Option("--as", help="On a local stack, the name to act under.")]
Key = Annotated[str | None, typer.Option(help="The Idempotency-Key. Give the same one when you retry.")]


def local_sandbox(data: Path) -> Sandbox:
    if not (ports := addresses(data)):
        raise CannotStart(f"No stack has run on {data}. Start one with `up`, or give --url and --token.")
    return Sandbox(f"http://127.0.0.1:{ports['sandbox']}")


@dataclass(frozen=True)
class Session:
    client: Client
    as_json: bool


def _open(
    user: str,
    *,
    url: Url = None,
    token: Token = None,
    scope: Scope = None,
    acting_as: As = None,
    data: Data = DATA,
    as_json: AsJson = False,
) -> Session:
    if url and not (url.startswith("https://") or is_loopback(url)):
        raise typer.BadParameter("A token is sent only over https, or to this machine.", param_hint="--url")
    if scope and not token:
        token = _azure_token(scope)
    if url and not token and not is_loopback(url):
        raise typer.BadParameter("A deployed app needs --token, or --scope to use your `az login`.")
    if not token:
        sandbox = local_sandbox(data)
        token = sandbox.token(acting_as or user, sandbox.roles())
    return Session(Client(url or f"http://127.0.0.1:{addresses(data).get('host', 7071)}", token), as_json)


def _azure_token(scope: str) -> str:
    try:
        return str(AzureCliCredential().get_token(scope).token)
    except ClientAuthenticationError as error:
        raise Unauthenticated(f"No token from the Azure CLI: {error.message}") from None


def connected(user: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a verb the options of `_open`, and a session for its first parameter. Locally it acts as `user`."""
    options = list(inspect.signature(_open).parameters.values())[1:]

    def wrap(verb: Callable[..., None]) -> Callable[..., None]:
        def command(**given: Any) -> None:
            verb(_open(user, **{option.name: given.pop(option.name) for option in options}), **given)

        own = list(inspect.signature(verb).parameters.values())[1:]
        command.__name__, command.__doc__ = verb.__name__, verb.__doc__
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + options}
        command.__signature__ = inspect.Signature(own + options)  # type: ignore[attr-defined]
        return command

    return wrap


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def plain(value: object) -> str:
    """Users' text, on one line, and without whatever a terminal would take as a command."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", "" if value is None else str(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left", show_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if out.is_terminal else 200).print(table)


def example_text(given: str | None) -> str | None:
    """What `--input` names, as JSON."""
    if given is None:
        return None
    try:
        return json.dumps(json.loads(given if given.lstrip().startswith("{") else Path(given).read_bytes()))
    except (OSError, ValueError) as error:
        raise typer.BadParameter(
            f"Give a JSON object, or a file that holds one: {error}", param_hint="--input"
        ) from None


def own_name() -> str:
    """How this command is run from here."""
    return "python3 run.py" if Path("run.py").exists() else "onceward"
