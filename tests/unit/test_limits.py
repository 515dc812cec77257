"""Input past a limit is refused by a process that may use only 400 MB and 20 seconds of processor time."""

import json
import sys
import unicodedata

import pytest

from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.reading import Upload, read
from tests.support import as_csv, invoice, onceward

HEADER, ROW = b"supplier,number,issued,currency,payable\n", b"A,1,2026-01-05,EUR,5\n"
UBL = b'<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2">'
MB = 2**20
MARKS = "a" + "\u0301" * 1200 + "\u0316" * 1200
INPUTS = {
    "body": lambda: HEADER + b"\n" * 40 * MB,
    "rows": lambda: HEADER + ROW * (30 * MB // len(ROW)),
    "cells in a row": lambda: HEADER + b"x," * (15 * MB),
    "a cell": lambda: HEADER + b"x" * 30 * MB,
    "a field": lambda: json.dumps(invoice(supplier="x" * 30 * MB)).encode(),
    "JSON items": lambda: b"[" + b"1," * (15 * MB) + b"1]",
    "JSON nesting": lambda: b"[" * 30 * MB,
    "XML nesting": lambda: UBL + b"<a>" * (10 * MB),
    "XML attributes": lambda: b"<a " + b" ".join(b'a%x=""' % number for number in range(2_900_000)) + b"/>",
    "an XML namespace": lambda: (
        b'<a xmlns="' + b"n" * MB + b'">' + b"".join(b"<a%x/>" % n for n in range(9000)) + b"</a>"
    ),
    "combining marks in a heading": lambda: (MARKS * 4 + "\n").encode() * 50,
    "XML elements": lambda: UBL + b"<a/>" * (7 * MB) + b"</Invoice>",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these caps")
@pytest.mark.parametrize("limit", INPUTS)
def test_input_past_a_limit_is_refused_within_the_caps(limit, tmp_path):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * MB, 400 * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    (file := tmp_path / "input").write_bytes(INPUTS[limit]())
    message = onceward("invoices", "check", file, code=1, preexec_fn=cap, stream="stderr")
    file.unlink()
    assert "Traceback" not in message
    assert 0 < len(message) < 300


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\u0301\uff9e"])
@pytest.mark.parametrize("column", ["supplier", "description", "type"])
def test_no_long_run_of_marks_is_ever_normalised(monkeypatch, marks, column):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    rows = [invoice(type="bill", description="Fine") | {column: "a" + marks * count} for count in (110, 900, 20_000)]
    reading = read([Upload(None, as_csv(rows))], Spelling())
    assert [(error.row, error.column) for error in reading.errors] == [(2, column), (3, column), (4, column)]
    assert max(lengths) <= 100
