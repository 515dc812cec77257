"""Verbs for invoice files."""

from pathlib import Path
from typing import Annotated

import typer

from onceward.kit import AsJson, Exit, Key, Session, Watch, connected, errors, plain, print_json, print_table, report
from scenarios.invoices.files.cells import DateOrder, DecimalMark, Spelling
from scenarios.invoices.files.columns import mapping_of
from scenarios.invoices.files.reading import MAX_BYTES, Upload, read
from scenarios.invoices.invoice import Invoice

app = typer.Typer(
    help="Invoices, from JSON, CSV, .xlsx, UBL, CII or hybrid PDF; and their suppliers.", no_args_is_help=True
)
verbs = typer.Typer()
verbs.add_typer(app, name="invoices")

Files = Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, metavar="FILE...")]
Order = Annotated[DateOrder | None, typer.Option(help="How to read dates such as 01/02/2027.")]
Mark = Annotated[DecimalMark | None, typer.Option(help="How to read amounts such as 1.234.")]
Column = Annotated[list[str] | None, typer.Option(metavar="HEADING=NAME", help="What a column holds, or `ignore`.")]


@app.command()
def check(
    files: Files, date_order: Order = None, decimal_mark: Mark = None, column: Column = None, as_json: AsJson = False
) -> None:
    """Show what would be admitted. Needs no running stack."""
    uploads = []
    for path in files:
        with path.open("rb") as file:
            uploads.append(Upload(path.name if len(files) > 1 else None, file.read(MAX_BYTES + 1)))
    reading = read(
        uploads, Spelling(date_order=date_order, decimal_mark=decimal_mark, columns=mapping_of(column or []))
    )
    invoices = [row.invoice for row in reading.rows]
    if as_json:
        print_json([invoice.as_json() | {"creditNote": invoice.is_credit} for invoice in invoices])
    elif invoices:
        notes = [" ".join(_notes(invoice)) for invoice in invoices]
        rows = [
            (i.supplier, i.number, i.issued, i.currency, i.payable, n) for i, n in zip(invoices, notes, strict=True)
        ]
        print_table(["Supplier", "Number", "Issued", "Currency", "Payable", "Note"], rows)
    if reading.unused:
        errors.print(plain(f"Columns that are not used: {', '.join(reading.unused)}. Map one with --column."))
    if reading.errors:
        errors.print("\n".join(map(plain, reading.errors)))
        raise typer.Exit(Exit.REFUSED)


def _notes(invoice: Invoice) -> list[str]:
    notes = {
        "Credit note: will be reviewed.": invoice.is_credit,
        f"Corrects {', '.join(invoice.corrected_numbers)}: will be reviewed.": invoice.is_correction,
        "Test: will be rejected.": invoice.is_test,
        f"{invoice.prepaid} has been paid besides.": invoice.prepaid,
    }
    return [note for note, applies in notes.items() if applies] + invoice.discrepancies


@app.command()
@connected("requester")
def submit(
    session: Session,
    files: Files,
    date_order: Order = None,
    decimal_mark: Mark = None,
    column: Column = None,
    key: Key = None,
    watch: Watch = False,
) -> None:
    """Send files to the app. Sending one again posts nothing twice."""
    parts = [("file", (path.name, path.read_bytes())) for path in files]
    spelling = {"dateOrder": date_order, "decimalMark": decimal_mark, "column": column}
    work = session.client.start("invoices", key=key, files=parts, params={k: v for k, v in spelling.items() if v})
    report(session, work["workId"], watch=watch)


@app.command()
@connected("requester")
def review(session: Session, work_id: str, key: Key = None) -> None:
    """Send an invoice that ended unposted for review again."""
    report(session, session.client.start(f"invoices/{work_id}/review", key=key)["workId"])


@app.command()
@connected("approver")
def source(session: Session, work_id: str, file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Save the file that an invoice came in."""
    if file.exists():
        raise typer.BadParameter("It exists already.", param_hint="FILE")
    file.write_bytes(session.client.request("GET", f"invoices/{work_id}/source").content)


@app.command()
@connected("requester")
def suppliers(session: Session) -> None:
    """List the known suppliers."""
    found = list(session.client.items("invoices/suppliers"))
    rows = [
        (each["name"], each["vatId"] or "", " ".join(each.get("bankAccounts", [])), "blocked" * each.get("blocked", 0))
        for each in found
    ]
    print_json(found) if session.as_json else print_table(["Name", "VAT id", "Bank accounts", ""], rows)


@app.command()
@connected("requester")
def supplier(
    session: Session,
    name: str,
    spelling: Annotated[list[str] | None, typer.Option(help="Give each that it is to have.")] = None,
    vat_id: str | None = None,
    bank_account: Annotated[list[str] | None, typer.Option(help="Give each that it is to have.")] = None,
    payment_days: int | None = None,
    account: str | None = None,
    blocked: Annotated[bool | None, typer.Option("--block/--unblock")] = None,
    key: Key = None,
) -> None:
    """Ask to add a supplier or change its record. Someone else approves, unless it is only blocked."""
    fields = {"name": name, "spellings": spelling, "vatId": vat_id, "bankAccounts": bank_account}
    terms = {"paymentDays": payment_days, "account": account, "blocked": blocked}
    given = {field: value for field, value in {**fields, **terms}.items() if value is not None}
    report(session, session.client.start("invoices/suppliers", given, key)["workId"])
