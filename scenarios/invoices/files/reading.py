"""Reads uploaded files, whatever their format, into invoices and errors."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath

from bs4.dammit import UnicodeDammit

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.csv_file import csv_table
from scenarios.invoices.files.fields import MAX_ROWS, Parsed
from scenarios.invoices.files.json_file import read_json
from scenarios.invoices.files.pdf_file import embedded_invoice
from scenarios.invoices.files.table import read_table
from scenarios.invoices.files.xml_file import read_xml
from scenarios.invoices.invoice import Row, RowError
lazy from scenarios.invoices.files.workbook import workbook_table

MAX_BYTES = 32 * 2**20
_BEFORE_THE_TEXT = b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"


@dataclass(frozen=True, eq=False)
class Upload:
    name: str | None
    data: bytes

    @property
    def stem(self) -> str:
        return PurePath(self.name or "").stem.casefold()

    @property
    def is_a_pdf(self) -> bool:
        return b"%PDF-" in self.data[:1024] and not self.data.lstrip().startswith((b"<", b"{", b"["))


@dataclass
class Reading:
    rows: list[Row] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    single: bool = False
    """One e-invoice or one JSON object, which needs no batch."""
    own_files: dict[int, Upload] = field(default_factory=dict)
    """By the place of a row among `rows`, the e-invoice or PDF that it came in."""
    unused: list[str] = field(default_factory=list)
    """The headings of columns that nothing was read from."""


def read(uploads: Sequence[Upload], spelling: Spelling) -> Reading:
    if sum(len(upload.data) for upload in uploads) > MAX_BYTES:
        raise TooLarge(f"An upload holds at most {MAX_BYTES >> 20} MiB.")
    reading, count = Reading(), 0
    pdfs = _pdfs_with_their_fields(uploads)
    paired = set(pdfs.values())
    for upload in (upload for upload in uploads if upload not in paired):
        try:
            single, parsed_rows = _read_file(upload, spelling, reading.unused)
            if upload in pdfs and (not single or embedded_invoice(pdfs[upload].data)):
                raise Invalid("A PDF goes with one JSON object only if it holds no e-invoice. Send one or the other.")
            reading.single = single and len(uploads) - len(pdfs) == 1
            own_file = pdfs.get(upload, upload if single and not _is_json(upload.data) else None)
            in_file = []
            for parsed in parsed_rows:
                if (count := count + bool(parsed)) > MAX_ROWS:
                    raise TooLarge(f"A batch holds at most {MAX_ROWS:,} invoices. Split the file.")
                in_file.append(parsed)
            if not any(in_file):
                raise Invalid("There is no invoice in this file.")
            if own_file and isinstance(in_file[0], Row):
                reading.own_files[len(reading.rows)] = own_file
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
    first: dict[tuple[object, ...], Row] = {}
    clashes = {}
    rows = [
        (parsed, (*parsed.invoice.identity, *parsed.invoice.distinction))
        for parsed in in_file
        if isinstance(parsed, Row)
    ]
    for row, identity in rows:
        earlier = first.setdefault(identity, row)
        if earlier is not row and earlier.invoice != row.invoice:
            clashes[identity] = f"Rows {earlier.row} and {row.row} have the same supplier and number, and differ."
            clashes[identity] += " If they are lines, map their amounts to `line`."
    causes = {row.row: clashes[identity] for row, identity in rows if identity in clashes}
    for parsed in in_file:
        yield (
            [RowError(row=parsed.row, cause=causes[parsed.row])]
            if isinstance(parsed, Row) and parsed.row in causes
            else parsed
        )


def _is_json(data: bytes) -> bool:
    return data[:64].lstrip(_BEFORE_THE_TEXT).startswith(b"{")


def _pdfs_with_their_fields(uploads: Sequence[Upload]) -> dict[Upload, Upload]:
    """By its JSON file, each PDF of the same name; or whatever their names, if there are just those two."""
    pdfs = {"" if len(uploads) == 2 else upload.stem: upload for upload in uploads if upload.is_a_pdf}
    fields = {"" if len(uploads) == 2 else upload.stem: upload for upload in uploads if _is_json(upload.data)}
    pairs = {fields[stem]: pdfs[stem] for stem in pdfs.keys() & fields.keys()}
    return {json: pdf for json, pdf in pairs.items() if json.stem == pdf.stem or not _is_hybrid(pdf)}


def _is_hybrid(pdf: Upload) -> bool:
    with suppress(Invalid):
        return embedded_invoice(pdf.data) is not None
    return False


def _read_file(upload: Upload, spelling: Spelling, unused: list[str]) -> tuple[bool, Iterator[Parsed]]:
    data = upload.data
    if not data.strip():
        raise Invalid("This file is empty.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid("This is an old Excel workbook, or one with a password. Save the sheet as CSV or .xlsx.")
    if upload.is_a_pdf:
        if not (xml := embedded_invoice(data)):
            raise Invalid("This PDF holds no e-invoice. Send it together with a JSON file of its fields.")
        return True, iter([read_xml(xml)])
    if data[:64].lstrip(_BEFORE_THE_TEXT).startswith(b"<"):
        return True, iter([read_xml(data)])  # XML declares its own encoding
    if data.startswith(b"PK\x03\x04"):
        table = workbook_table(data, spelling)
    else:
        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        if opening := re.match(r"\s*(\{|\[(?=\s*[\[\]{\"\d]))", text):
            return opening[1] == "{", read_json(text, spelling)
        table = csv_table(text, spelling)
    unused += [heading for heading in table.header.unused if heading not in unused]
    return False, read_table(table, spelling)
