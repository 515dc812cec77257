"""Verbs for the people who approve and operate."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

import typer

from onceward.domain.problems import Conflict
from onceward.domain.records import Resolution
from onceward.domain.work import State
from onceward.local.cli.common import Exit, Session, connected, errors, out, print_json, print_table
from onceward.local.cli.report import Watch, WorkId, print_facts, report

app = typer.Typer()

Fingerprint = Annotated[str | None, typer.Option(help="That of the approval that you read. Default: show it and ask.")]
Yes = Annotated[bool, typer.Option("--yes", help="Don't ask.")]
Option = Annotated[list[str] | None, typer.Option(help="One of the approval's options, to choose it too.")]
Reason = Annotated[str, typer.Option()]


@app.command()
@connected("operator")
def status(session: Session, work_id: WorkId, watch: Watch = False) -> None:
    """Show one piece of work."""
    report(session, work_id, watch=watch)


@app.command("list")
@connected("operator")
def list_work(
    session: Session,
    scenario: str | None = None,
    state: State | None = None,
    key: Annotated[str | None, typer.Option(help="A business key, as its workflow defines it.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
) -> None:
    """List work: first what needs attention, then what waits for a decision."""
    items = list(
        islice(session.client.items("work", scenario=scenario, state=state, key=key, limit=min(limit, 200)), limit)
    )
    if session.as_json:
        print_json(items)
    elif items:
        print_table(
            ["Work", "Title", "State", "Phase"], [(i["workId"], i["title"], i["state"], i["phase"]) for i in items]
        )
    else:
        out.print("No work matches.")


def _decide(
    session: Session,
    work_id: str,
    decision: str,
    reason: str | None,
    fingerprint: str | None,
    yes: bool,
    options: Sequence[str] = (),
) -> None:
    approval = session.client.status(work_id.partition(".")[0])["approval"]
    if approval is None:
        raise Conflict(f"{work_id} has never waited for a decision.")
    if not (fingerprint or yes or approval["decision"]):
        print_facts(
            approval["subject"] | {"held because": approval["reasons"], "options": approval.get("options")}, errors
        )
        typer.confirm(f"{decision.title()} this?", abort=True, err=True)
    seen = {"id": work_id if "." in work_id else approval["id"], "fingerprint": fingerprint or approval["fingerprint"]}
    decided = session.client.decide(seen, decision, reason, options)
    print_json(decided) if session.as_json else out.print(f"{decided['outcome'].title()}.")


@app.command()
@connected("approver")
def approve(
    session: Session, work_id: WorkId, fingerprint: Fingerprint = None, yes: Yes = False, option: Option = None
) -> None:
    """Approve what a piece of work waits for."""
    _decide(session, work_id, "approve", None, fingerprint, yes, option or [])


@app.command()
@connected("approver")
def reject(
    session: Session, work_id: WorkId, reason: Reason, fingerprint: Fingerprint = None, yes: Yes = False
) -> None:
    """Reject it, with a reason."""
    _decide(session, work_id, "reject", reason, fingerprint, yes)


@app.command()
@connected("approver")
def revise(
    session: Session, work_id: WorkId, reason: Reason, fingerprint: Fingerprint = None, yes: Yes = False
) -> None:
    """Send it back with feedback, where the workflow takes that."""
    _decide(session, work_id, "revise", reason, fingerprint, yes)


@app.command()
@connected("operator")
def resolve(
    session: Session,
    work_id: WorkId,
    resolution: Resolution,
    reason: Reason,
    reference: Annotated[str | None, typer.Option(help="With happened: the provider's id.")] = None,
) -> None:
    """Settle a doubt, so that the work goes on."""
    item = {"id": work_id} if "." in work_id else session.client.status(work_id)["attention"]
    if item is None:
        raise Conflict(f"{work_id} is not in the attention queue.")
    report(session, session.client.resolve(item["id"], resolution, reason, reference)["workId"])


@app.command()
@connected("operator")
def cancel(
    session: Session, work_id: WorkId, reason: str = "Cancelled from the command line.", watch: Watch = False
) -> None:
    """Cancel work, as an operator."""
    session.client.call("POST", f"work/{work_id}/cancel", json={"reason": reason})
    report(session, work_id, watch=watch)


@app.command()
@connected("requester")
def withdraw(
    session: Session, work_id: WorkId, reason: str = "Withdrawn from the command line.", watch: Watch = False
) -> None:
    """Withdraw work that you requested."""
    session.client.call("POST", f"work/{work_id}/withdraw", json={"reason": reason})
    report(session, work_id, watch=watch)


@app.command()
@connected("operator")
def event(session: Session, work_id: WorkId, name: Annotated[str, typer.Argument()] = "wake") -> None:
    """Raise an event, which makes the run look again now."""
    work = session.client.hint(work_id, name)
    print_json(work) if session.as_json else out.print("Raised.")


@app.command()
@connected("operator")
def doctor(session: Session) -> None:
    """Have the app check its settings and each provider's access, causing no effect."""
    checks = session.client.call("GET", "doctor")["checks"]
    rows = [(check["name"], check["result"], check["detail"]) for check in checks]
    print_json(checks) if session.as_json else print_table(["Check", "Result", "Detail"], rows)
    if any(check["result"] == "failed" for check in checks):
        raise typer.Exit(Exit.FAILED)
