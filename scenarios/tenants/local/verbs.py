from typing import Annotated

import typer

from onceward.kit import Key, Session, Watch, WorkId, connected, start_work

verbs, starters = typer.Typer(), typer.Typer()


@starters.command()
@connected("requester")
def tenant(
    session: Session,
    name: str,
    region: Annotated[str, typer.Option()],
    size: str = "small",
    key: Key = None,
    watch: Watch = False,
) -> None:
    """Onboard a tenant."""
    start_work(session, "tenants", {"name": name, "region": region, "size": size}, key, watch)


@verbs.command()
@connected("operator")
def retry(session: Session, work_id: WorkId, key: Key = None, watch: Watch = False) -> None:
    """Start a new attempt at an onboarding that has been cleaned up."""
    start_work(session, f"tenants/{work_id}/retry", None, key, watch)
