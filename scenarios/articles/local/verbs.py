import typer

from onceward.kit import Key, Session, Watch, connected, start_work

starters = typer.Typer()


@starters.command()
@connected("requester")
def reconciliation(session: Session, full: bool = False, key: Key = None, watch: Watch = False) -> None:
    """Compare the CMS with the search index. With --full, write every article again."""
    start_work(session, "reconciliations", {"full": full}, key, watch)
