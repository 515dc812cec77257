"""Each reader, on a large file and on one ten times that."""

import io
import json
import re
from collections.abc import Callable
from functools import partial

from openpyxl import Workbook
from pypdf import PdfWriter

from benchmarks.scale import seconds
from benchmarks.sides import as_csv, invoices
from onceward.domain.base import Json
from onceward.local.apps import BUNDLED
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.reading import Upload, read


def _workbook(rows: int) -> bytes:
    book, items = Workbook(write_only=True), invoices(rows)
    sheet = book.create_sheet()
    for cells in (items[0], *(item.values() for item in items)):
        sheet.append(list(cells))
    book.save(content := io.BytesIO())
    return content.getvalue()


def _e_invoice(lines: int) -> bytes:
    sample = (BUNDLED / "tests/samples/invoice.xml").read_text(encoding="utf-8")
    return re.sub(r"(?s)<cac:InvoiceLine>.*</cac:InvoiceLine>", lambda line: line[0] * lines, sample).encode()


def _hybrid_pdf(lines: int) -> bytes:
    writer = PdfWriter()
    for _ in range(lines // 25):
        writer.add_blank_page(595, 842)
    writer.add_attachment("factur-x.xml", _e_invoice(lines))
    writer.write(content := io.BytesIO())
    return content.getvalue()


_FILES: dict[str, tuple[Callable[[int], bytes], int]] = {
    "csv": (lambda rows: as_csv(invoices(rows)), 1000),
    "json": (lambda rows: json.dumps(invoices(rows)).encode(), 1000),
    "xlsx": (_workbook, 1000),
    "xml": (_e_invoice, 100),
    "pdf": (_hybrid_pdf, 100),
}


def _milliseconds(content: bytes) -> float:
    reading = partial(read, [Upload(None, content)], Spelling())
    assert reading().rows
    return 1000 * seconds(reading, 3)


def readers() -> Json:
    return {
        name: {f"msFor{size}": _milliseconds(make(size)) for size in (usual, 10 * usual)}
        for name, (make, usual) in _FILES.items()
    }
