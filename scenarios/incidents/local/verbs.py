import typer

from onceward.kit import Key, Session, Watch, connected, start_work

starters = typer.Typer()


@starters.command()
@connected("requester")
def incident(
    session: Session, name: str, app: str, description: str | None = None, key: Key = None, watch: Watch = False
) -> None:
    """Raise an alert about a Container App."""
    start_work(session, "incidents", {"name": name, "app": app, "description": description}, key, watch)
