from datetime import UTC, datetime
from typing import Annotated

import typer

from onceward.kit import Key, Session, Watch, connected, start_work

starters = typer.Typer()


@starters.command()
@connected("requester")
def subscription(
    session: Session,
    customer: str,
    payment_method: str,
    amount: str,
    currency: str,
    interval: str = "month",
    anchor: Annotated[str | None, typer.Option(help="YYYY-MM-DD. Default: today, in UTC.")] = None,
    cycles: int | None = None,
    time_zone: Annotated[str | None, typer.Option(help="Such as America/Denver. Default: UTC.")] = None,
    running_period: Annotated[str | None, typer.Option(help="charge or skip, if it began before today.")] = None,
    key: Key = None,
    watch: Watch = False,
) -> None:
    """Start charging a customer."""
    plan = {"customer": customer, "paymentMethod": payment_method, "amount": amount, "currency": currency}
    timing = {"interval": interval, "anchor": anchor or str(datetime.now(UTC).date()), "cycles": cycles}
    timing |= {"timeZone": time_zone, "runningPeriod": running_period}
    start_work(session, "subscriptions", plan | timing, key, watch)
