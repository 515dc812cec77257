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
    help="Check and submit invoice files: JSON, CSV, .xlsx, UBL, CII or hybrid PDF.", no_args_is_help=True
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
        "Credit note: will be rejected.": invoice.is_credit,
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
