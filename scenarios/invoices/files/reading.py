"""Reads uploaded files, whatever their format, into invoices and errors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bs4.dammit import UnicodeDammit

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.csv_file import read_csv
from scenarios.invoices.files.fields import MAX_ROWS, Parsed
from scenarios.invoices.files.json_file import read_json
from scenarios.invoices.files.xml_file import read_xml
from scenarios.invoices.invoice import Row, RowError

MAX_BYTES = 32 * 2**20
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a ZIP archive. Save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"%PDF-": "a PDF. Send the e-invoice's XML",
}


@dataclass(frozen=True)
class Upload:
    name: str | None
    data: bytes


@dataclass
class Reading:
    rows: list[Row] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    single: bool = False
    """One XML document or one JSON object, which needs no batch."""


def read(uploads: Sequence[Upload], spelling: Spelling) -> Reading:
    if sum(len(upload.data) for upload in uploads) > MAX_BYTES:
        raise TooLarge(f"An upload holds at most {MAX_BYTES >> 20} MiB.")
    reading, count = Reading(), 0
    for upload in uploads:
        try:
            single, parsed_rows = _read_file(upload.data, spelling)
            reading.single = single and len(uploads) == 1
            in_file = []
            for parsed in parsed_rows:
                if (count := count + bool(parsed)) > MAX_ROWS:
                    raise TooLarge(f"A batch holds at most {MAX_ROWS:,} invoices. Split the file.")
                in_file.append(parsed)
            if not any(in_file):
                raise Invalid("There is no invoice in this file.")
        except Invalid as problem:
            # A file that breaks off is refused whole: which of its rows are intact can't be known.
            in_file = [[RowError(row=0, cause=problem.detail)]]
        for parsed in _without_contradictions(in_file):
            for item in [parsed] if isinstance(parsed, Row) else parsed:
                item.file = upload.name
                reading.rows.append(item) if isinstance(item, Row) else reading.errors.append(item)
    return reading


def _without_contradictions(in_file: list[Parsed]) -> Iterator[Parsed]:
    """An export with a row for each line of an invoice would otherwise have one line posted as the whole bill."""
    first: dict[tuple[str, ...], Row] = {}
    clashes = {}
    rows = [(parsed, parsed.invoice.identity) for parsed in in_file if isinstance(parsed, Row)]
    for row, identity in rows:
        earlier = first.setdefault(identity, row)
        if earlier is not row and earlier.invoice != row.invoice:
            clashes[identity] = f"Rows {earlier.row} and {row.row} have the same supplier and number, and differ."
    causes = {row.row: clashes[identity] for row, identity in rows if identity in clashes}
    for parsed in in_file:
        yield (
            [RowError(row=parsed.row, cause=causes[parsed.row])]
            if isinstance(parsed, Row) and parsed.row in causes
            else parsed
        )


def _read_file(data: bytes, spelling: Spelling) -> tuple[bool, Iterator[Parsed]]:
    if not data.strip():
        raise Invalid("This file is empty.")
    for signature, advice in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise Invalid(f"This is {advice}.")
    if data[:64].lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith(b"<"):
        return True, iter([read_xml(data)])  # XML declares its own encoding
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if opening := re.match(r"\s*(\{|\[(?=\s*[\[\]{\"\d]))", text):
        return opening[1] == "{", read_json(text, spelling)
    return False, read_csv(text, spelling)
