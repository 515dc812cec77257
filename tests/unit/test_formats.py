"""Spreadsheets, workbooks, PDFs and e-invoices' profiles, as people have them."""

import io
import json
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.columns import mapping_of
from scenarios.invoices.files.reading import Upload, read
from tests.support import CASES, UBL, invoice
from tests.unit.test_reading import HEADER, invoices, only_error, reading

LINES = "Vendor,Invoice No.,Invoice Date,Currency,Line Amount,VAT"
TOTALLED = f"{LINES},Total"


def case(name, **changes):
    text = (CASES / name).read_text()
    for old, new in changes.values():
        assert old in text
        text = text.replace(old, new)
    return text


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    for rows, sheet in zip(sheets, [book.active, *(book.create_sheet() for _ in sheets[1:])], strict=True):
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


def pdf(**attachments):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(100, 100)
    for name, text in attachments.items():
        writer.add_attachment(name, text.encode())
    writer.write(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hybrid.pdf", {"supplier": "Contoso GmbH", "number": "PDF-1", "issued": "2026-12-01", "payable": "119.00"}),
        ("peppol-envelope.xml", {"supplier": "Acme Ltd", "number": "S-1", "payable": "120.00"}),
        ("supplier-partyname-only.xml", {"supplier": "Acme Ltd", "number": "N-1", "payable": "120.00"}),
        ("export.xlsx", {"supplier": "Acme Ltd", "number": "X-1", "issued": "2026-12-12", "payable": "100.00"}),
        ("xero-export.csv", {"number": "B-9", "issued": "2026-12-15", "payable": "180.00", "tax": "30.00"}),
        ("with-tax-and-account.csv", {"tax": "7.00", "account": "6815"}),
        ("prepaid-part.xml", {"payable": "30.00", "prepaid": "90.00", "tax": "20.00"}),
        ("tax-total-twice.xml", {"tax": "20.00"}),
        ("discount-date-first.xml", {"due": "2026-12-31"}),
        ("basic-wl.xml", {"payable": "119.00"}),
        ("sub-lines.xml", {"payable": "119.00"}),
    ],
)
def test_each_sample_is_read_with_no_false_alarm(name, expected):
    (found,) = invoices((CASES / name).read_bytes())
    assert found.as_json().items() >= (expected | {"discrepancies": []}).items()


def test_the_minimum_profile_has_only_its_own_totals():
    changes = {
        "profile": ("basicwl", "minimum"),
        "lines": ("<ram:LineTotalAmount>100.00</ram:LineTotalAmount>", ""),
        "due": ("DuePayableAmount>119.00", "DuePayableAmount>19.00"),
    }
    (found,) = invoices(case("basic-wl.xml", **changes))
    assert (found.total, found.prepaid, found.discrepancies) == (119, 100, [])


@pytest.mark.parametrize(("line", "alarms"), [("40.02", 0), ("40.03", 1)])
def test_the_extended_profile_allows_a_cent_for_each_line(line, alarms):
    assert len(invoices(case("sub-lines.xml", line=("40.00", line)))[0].discrepancies) == alarms


@pytest.mark.parametrize(
    ("content", "total", "tax", "alarms"),
    [
        (f"{LINES}\nA,1,2026-02-01,EUR,100,19\nA,1,2026-02-01,EUR,100,19", 238, 38, 0),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,100,19,238\nA,1,2026-02-01,EUR,100,19,238", 238, 38, 0),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,100,38,238\nA,1,2026-02-01,EUR,100,38,238", 238, 38, 0),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,100,38,238\nA,1,,,100,,", 238, 38, 0),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,119,19,226\nA,1,2026-02-01,EUR,107,7,226", 226, 26, 0),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,119,19,238\nA,1,2026-02-01,EUR,119,19,238", 238, 19, 1),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,100,38,238", 238, 38, 1),
    ],
)
def test_rows_that_are_lines_make_one_invoice_or_say_what_is_unclear(content, total, tax, alarms):
    (found,) = invoices(content)
    assert (found.total, found.tax, len(found.discrepancies)) == (total, tax, alarms)


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 10**6)), min_size=1, max_size=12))
def test_lines_add_up_in_whichever_order_they_come(lines):
    rows = [f"A;{number};2026-02-01;EUR;{cents // 100}.{cents % 100:02};" for number, cents in lines]
    totals = {found.number: found.total * 100 for found in invoices("\n".join([LINES.replace(",", ";"), *rows]))}
    assert totals == {str(number): sum(cents for other, cents in lines if other == number) for number, _ in lines}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Supplier,Invoice No,Date,Currency,Total,Gross\nA,1,2026-02-01,EUR,5,6", "'Total' and 'Gross'"),
        ("Supplier,Invoice No,Date,Currency,Amount,VAT\nA,1,2026-02-01,EUR,5,1", "with or without the tax"),
        (f"{HEADER},status\nA,1,2026-02-01,EUR,5,Voided", "row 2, column status: is voided"),
        (f"{HEADER},tax\nA,1,2026-02-01,EUR,119.00,19%", "row 2, column tax: '19%' is not an amount"),
        (f"{TOTALLED}\nA,1,2026-02-01,EUR,5,,9\nA,1,2026-02-02,EUR,4,,9", "row 3, column issued: differs from row 2"),
        (f"{LINES}\nA,1,2026-02-01,EUR,5,\nA,1,2026-02-01,EUR,x,", "row 3, column line: 'x' is not an amount"),
        (f"{LINES}\nA,1,2026-02-01,EUR,5,\n,,,,4,", "Row 3 has no supplier or number"),
        (pdf(), "holds no e-invoice"),
        (pdf(**{"timesheet.xml": UBL}), "holds no e-invoice"),
        (pdf(**{"factur-x.xml": UBL, "xrechnung.xml": UBL + " "}), "more than one e-invoice"),
        (pdf(**{"ZUGFeRD-invoice.xml": '<a:CrossIndustryDocument xmlns:a="b"/>'}), "ZUGFeRD 1"),
        (b"%PDF-1.7 and no more", "can't be read"),
        (workbook([HEADER.split(",")], [HEADER.split(",")]), "each hold invoices"),
        (workbook([["Notes"]], [["supplier", "number"]]), "Missing: issued, currency, payable"),
        (workbook([HEADER.split(","), ["A", 1234567890123456789, "2026-02-01", "EUR", 5]]), "has rounded"),
        (workbook([HEADER.split(","), ["A", 1, "2026-02-01", "EUR", "=2+3"]]), "column payable: is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_could_be_misread_is_refused_with_its_cause(content, message):
    assert message in only_error(content)


def test_a_mapping_settles_what_a_heading_means_and_other_columns_are_named():
    content = b"Kreditor,Beleg,Date,Currency,Amount,VAT,Total,Notes\nA,1,2026-02-01,EUR,119,19,0,x"
    columns = mapping_of(["kreditor=supplier", "Beleg=number", "Amount=payable", "Total=ignore"])
    found = read([Upload(None, content)], Spelling(columns=columns))
    assert (found.rows[0].invoice.total, found.unused) == (119, ["Total", "Notes"])
    with pytest.raises(Invalid, match="HEADING=NAME"):
        mapping_of(["Amount=money"])


@pytest.mark.parametrize(("heading", "payable"), [("Total", 70), ("Amount Due", 100)])
def test_what_has_been_paid_is_inside_a_total_and_beside_what_is_due(heading, payable):
    (found,) = invoices(f"supplier,number,issued,currency,{heading},Amount Paid\nA,1,2026-02-01,EUR,100.00,30.00")
    assert (found.payable, found.prepaid) == (payable, 30)


def test_a_workbook_is_read_as_it_is_shown():
    rows = [["March"], [], HEADER.split(","), ["A", 4711, datetime(2026, 2, 1), "EUR", 0.1 + 0.2], [], ["B", 2, 3]]  # noqa: DTZ001
    found = reading(workbook(rows, [["Notes"]], formats=[("B4", "000000")]))
    first = found.rows[0].invoice
    assert (first.number, first.issued, first.payable) == ("004711", date(2026, 2, 1), Decimal("0.30"))
    assert {error.row for error in found.errors} == {6}


def test_a_workbook_that_unpacks_to_too_much_is_refused_unread():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 17 * 2**20)
    with pytest.raises(TooLarge, match="unpacks"):
        reading(content.getvalue())


def test_a_pdf_with_no_data_goes_with_the_json_of_its_name():
    plain, hybrid, fields = pdf(), pdf(**{"factur-x.xml": UBL}), json.dumps(invoice(number="A-1")).encode()
    pair = read([Upload("scan.pdf", plain), Upload("fields.json", fields)], Spelling())
    assert (pair.single, pair.own_files[0].data, pair.errors) == (True, plain, [])
    files = {"a.pdf": plain, "A.json": fields, "b.pdf": plain, "c.pdf": hybrid}
    several = read([Upload(*each) for each in files.items()], Spelling())
    assert ([row.file for row in several.rows], [error.file for error in several.errors]) == (
        ["A.json", "c.pdf"],
        ["b.pdf"],
    )
    assert len(read([Upload("c.pdf", hybrid), Upload("a.json", fields)], Spelling()).rows) == 2
    assert "one or the other" in read([Upload("a.pdf", hybrid), Upload("a.json", fields)], Spelling()).errors[0].cause
