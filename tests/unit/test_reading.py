import json
from decimal import Decimal

import pytest

from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.reading import Upload, read
from tests.support import PUBLIC_INVOICES, UBL, invoice, needs_public_invoices

HEADER = "supplier,number,issued,currency,payable"
CLEAN = f"{HEADER}\nMüller & Söhne,007,2026-03-25,EUR,1234.50\n"


def reading(content):
    return read([Upload(None, content if isinstance(content, bytes) else content.encode())], Spelling())


def invoices(content):
    result = reading(content)
    assert not result.errors
    return [row.invoice for row in result.rows]


def only_error(content):
    result = reading(content)
    assert not result.rows
    (error,) = result.errors
    return str(error)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",,\n", "\n\n,,,,\n")),
        "sep=,\nInvoices, March\n\n" + CLEAN + "Total,,,,1234.50\n",
        'Payable;" CURRENCY ";Issued;Number;Supplier;Notes\n"1.234,50 €";eur;25.03.2026;007; Müller & Söhne ;x',
        '{"supplier": "Müller & Söhne", "number": "007", "issued": "2026-03-25", "currency": "EUR", "payable": 1234.5}',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    (expected,) = invoices(CLEAN)
    assert (expected.supplier, expected.number, expected.payable) == ("Müller & Söhne", "007", Decimal("1234.50"))
    assert invoices(content) == [expected]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{HEADER}\n\nA,1,01/02/2026,EUR,5", "row 3, column issued: '01/02/2026' could be 2026-01-02 or 2026-02-01"),
        (f"{HEADER}\nA,1,2026-02-01,EUR,1.234", "row 2, column payable: '1.234' could be 1.234 or 1234"),
        (f"{HEADER}\nA,1,2026-02-01,EUR,1,234.50", "row 2: has more cells than the header"),
        (f"{HEADER},description\nA,1,2026-02-01,EUR,1,234.50", "row 2, column payable: seems to run on"),
        (f"{HEADER}\nA,1.23457E+11,2026-02-01,EUR,5", "row 2, column number: a spreadsheet has rounded"),
        (f"{HEADER},notes,due\nA,1,2026-02-01,USD,$1,234.50", "row 2, column payable: seems to run on"),
        (f"{HEADER},notes\nA,1,2026-02-01,EUR,1.234,50", "row 2, column payable: seems to run on"),
        (f"{HEADER}\nA,1,2026-02-01,EURO,5", "row 2, column currency: 'EURO' is not an ISO 4217"),
        (f'{HEADER}\nA,1,2026-02-01,EUR,5\n"B,2,2026-02-01,EUR,5', "Row 3 is not valid CSV"),
        (f"{HEADER},Payable\nA,1,2026-02-01,EUR,5,6", "more than one column named payable"),
        ("supplier,number,issued\nA,1,2026-02-01", "Missing: currency, payable"),
        (HEADER, "no invoice"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
        ('{"payable": 1, "payable": 2}', "column payable: is given twice"),
        (json.dumps(invoice(payable=19.999)), "column payable: 19.999 has more decimals than EUR allows"),
        ("[" * 100_000, "nests too deeply"),
        (UBL.replace("<Invoice ", '<!DOCTYPE Invoice [<!ENTITY a "b">]><Invoice '), "DTD or entities"),
        (UBL.replace("<Invoice ", "<!DOCTYPE Invoice><Invoice "), "DTD or entities"),
        (UBL.replace('PayableAmount currencyID="EUR"', 'PayableAmount currencyID="USD"'), "no payable (BT-115)"),
        ("<html/>", "neither a UBL nor a CII"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_bad_input_is_refused_with_its_place_and_cause(content, message):
    assert message in only_error(content)


def test_utf_8_with_a_single_euro_sign_is_utf_8():
    assert invoices(f"{HEADER}\nA,1,2026-02-01,EUR,€100.00")[0].payable == 100


def test_a_document_type_column_marks_a_credit_note():
    (credit,) = invoices(f"{HEADER},Document type,Due date\nA,1,2026-02-01,EUR,100.00,Credit note,2026-03-01")
    assert (credit.is_credit, str(credit.due)) == (True, "2026-03-01")


def test_rows_of_one_invoice_that_differ_are_all_refused():
    result = reading(f"{HEADER}\nA,1,2026-02-01,EUR,5\nA,2,2026-02-01,EUR,5\na,1,2026-02-01,EUR,6")
    assert ([row.row for row in result.rows], [error.row for error in result.errors]) == ([3], [2, 4])


def test_totals_that_do_not_add_up_are_noted():
    (read_back,) = invoices(UBL.replace(">714.00</cbc:PayableAmount>", ">741.00</cbc:PayableAmount>"))
    assert read_back.discrepancies == [
        "Gross, prepaid and rounding add up to 714.00, but the payable amount is 741.00."
    ]


@pytest.mark.parametrize(
    "content", [UBL.replace(">380<", ">381<"), UBL.replace("Invoice", "CreditNote")], ids=["code", "root"]
)
def test_a_credit_note_is_recognised(content):
    assert invoices(content)[0].is_credit


@needs_public_invoices
def test_every_public_e_invoice_is_read_and_twins_agree():
    files = {path.name: invoices(path.read_bytes())[0] for path in PUBLIC_INVOICES.glob("*.xml")}
    assert len(files) == 42
    core = {"supplier", "number", "issued", "currency", "payable", "type_code", "discrepancies"}
    for name, read_back in files.items():
        assert read_back.model_dump(include=core) == files[name.replace("uncefact", "ubl")].model_dump(include=core)
        assert not read_back.discrepancies
    assert files["01.17a-INVOICE_ubl.xml"].payable == Decimal("336.91")
