"""What reaches the books for each kind of document."""

import hashlib
import json
from collections import Counter
from decimal import Decimal

import pytest

from scenarios.invoices.local import TAX_TYPES
from tests import public_invoices
from tests.support import CASES, UBL, invoice, needs_public_invoices, refused
from tests.unit.test_formats import pdf
from tests.virtual.books import lines, reasons

THREE_RATES = [(1500, 285, "INPUT19"), (200, 14, "INPUT7"), (30, 0, "EXEMPTINPUT")]


@pytest.mark.parametrize(
    ("name", "booked", "due", "noted"),
    [
        ("hybrid.pdf", [(100, 19, "INPUT19")], "2026-12-31", ""),
        ("export.xlsx", [(100, 0, "NONE")], "2027-01-11", ""),
        ("xero-export.csv", [(100, 20, "INPUT20"), (50, 10, "INPUT20")], "2026-12-29", "Paper"),
        ("with-tax-and-account.csv", [(100, 7, "INPUT7")], "2027-01-11", ""),
        ("due-in-terms-text.xml", [(100, 20, "INPUT20")], "2026-12-31", ""),
        ("direct-debit.xml", [(100, 20, "INPUT20")], "2026-12-31", "Collected by direct debit"),
        ("three-vat-rates.xml", THREE_RATES, "2027-01-09", "Order PO-4711"),
        ("reverse-charge.xml", [(2000, 0, "REVERSECHARGES")], "2027-01-09", ""),
    ],
)
def test_it_is_posted_as_it_is_stated_and_once(desk, name, booked, due, noted):
    assert desk.send(name)["phase"] == "posted"
    desk.send_all(name)
    (bill,) = desk.held()
    assert (lines(bill), bill["DueDateString"][:10]) == (booked, due)
    assert noted in bill["LineItems"][0]["Description"]
    is_its_own = name.endswith(("xml", "pdf"))
    attached = [entry["sha256"] for entry in desk.sandbox.log("xero.attachment")]
    assert attached == [hashlib.sha256((CASES / name).read_bytes()).hexdigest()] * is_its_own


@needs_public_invoices
def test_each_public_invoice_is_booked_with_its_own_net_and_tax_for_each_rate(desk):
    for number, content, stated in public_invoices.each_under_its_own_number():
        work = desk.clerk.start("invoices", content=content)
        desk.approver.decide(work["approval"])
        assert desk.clerk.wait(work["workId"], "done")["phase"] == "posted"
        (bill,) = (each for each in desk.held() if each["InvoiceNumber"] == number)
        booked, wanted = Counter(), Counter()
        for line in (line for line in bill["LineItems"] if line["Description"] != "Rounding"):
            booked[line["TaxType"], "net"] += Decimal(str(line["LineAmount"]))
            booked[line["TaxType"], "tax"] += Decimal(str(line["TaxAmount"]))
        for (name, part), amount in stated.items():
            wanted[TAX_TYPES[name], part] += amount
        assert (booked, bill["HasAttachments"]) == (wanted, True), number
    assert len(desk.sandbox.log("xero.attachment")) == 42


def test_each_row_goes_to_its_own_account_at_its_own_rate(desk):
    rows = "Acme Ltd,L-1,2026-12-01,EUR,100.00,19.00,429\nAcme Ltd,L-1,2026-12-01,EUR,50.00,3.50,6815"
    desk.send(f"supplier,number,issued,currency,line,tax,account\n{rows}".encode())
    (bill,) = desk.held()
    assert lines(bill) == [(100, 19, "INPUT19"), (50, 3.5, "INPUT7")]
    assert [line["AccountCode"] for line in bill["LineItems"]] == ["429", "6815"]


def test_a_line_s_own_tax_comes_before_its_share_of_the_invoice_s(desk):
    rows = [f"Acme Ltd,L-1,2026-12-01,EUR,1260.00,60.00,{line}" for line in ("300.00,60.00", "900.00,0.00")]
    desk.send("\n".join(["supplier,number,issued,currency,Total,TaxTotal,LineAmount,TaxAmount", *rows]).encode())
    assert lines(*desk.held()) == [(300, 60, "INPUT20"), (900, 0, "NONE")]


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        ("Amount Due", "0.00", "600.00 has been paid"),
        ("Balance Due", "100", "500.00 has"),
        ("Status", "Paid", "is paid"),
    ],
)
def test_a_row_that_has_been_paid_waits(desk, column, cell, reason):
    content = f"Supplier#,Number #,issued,currency,Total,{column}\nAcme Ltd,P-1,2026-12-01,EUR,600.00,{cell}"
    assert reason in reasons(desk.send(content.encode()))


@pytest.mark.parametrize(("name", "paid"), [("prepaid-part.xml", "90.00"), ("prepaid-full.xml", "120.00")])
def test_a_prepayment_waits_and_then_keeps_its_gross_amount_and_tax(desk, name, paid):
    work = desk.send(name)
    assert (work["approval"]["subject"]["prepaid"], desk.sandbox.log("xero.put")) == (paid, [])
    desk.approve(work)
    (bill,) = desk.held()
    assert (bill["Total"], bill["TotalTax"]) == (120, 20)
    assert f"{paid} EUR of it has been paid" in bill["LineItems"][0]["Description"]


@pytest.mark.parametrize(("name", "phase"), [("other-buyer.xml", "in_review"), ("test-indicator.xml", "rejected")])
def test_what_is_not_ours_to_pay_is_not_posted(desk, name, phase):
    assert (desk.send(name)["phase"], desk.sandbox.log("xero.put")) == (phase, [])


@pytest.mark.parametrize(
    "given",
    [
        "credit-note.xml",
        invoice(issued="2026-12-01", payable="-1785.00", tax="-285.00"),
        invoice(issued="2026-12-01", payable="1785.00", tax="285.00", type="credit note", number='a "b"'),
    ],
)
def test_a_credit_note_is_booked_as_one_after_review(desk, given):
    work = desk.send(given)
    assert "credit note of 1785.00 EUR" in reasons(work)
    assert desk.approve(work)["phase"] == desk.send(given)["phase"] == "posted"
    (credit,) = desk.held("credit_notes")
    assert (lines(credit), desk.held()) == ([(1500, 285, "INPUT19")], [])
    assert credit.get("HasAttachments", False) == isinstance(given, str)


def test_a_tax_with_no_type_waits_for_a_person_and_is_never_left_to_the_default(desk):
    desk.configure(xero_tax_types="{}")
    work = desk.send("reverse-charge.xml")
    assert "tax category AE" in reasons(work)
    work = desk.approve(work)
    assert (work["attention"]["reason"], desk.sandbox.log("xero.put")) == ("tax_not_mapped", [])
    desk.configure(xero_tax_types='{"ae 0%": "REVERSECHARGES"}')
    assert desk.retry(work)["phase"] == "posted"
    assert lines(*desk.held()) == [(2000, 0, "REVERSECHARGES")]


def test_the_single_tax_type_serves_an_invoice_that_states_no_tax_and_any_other_after_review(desk):
    desk.configure(xero_tax_types="{}", xero_tax_type="INPUT20")
    assert desk.send(invoice(payable="120.00"))["phase"] == "posted"
    work = desk.send(invoice(payable="119.00", tax="19.00"))
    assert "booked as INPUT20" in reasons(work)
    desk.approve(work)
    assert list(map(lines, desk.held())) == [[(120, 20, "INPUT20")], [(100, 19, "INPUT20")]]


def test_each_file_of_a_batch_is_attached_to_its_own_bill_and_can_be_fetched(desk):
    files = {name: (CASES / name).read_bytes() for name in ("hybrid.pdf", "xero-export.csv", "three-vat-rates.xml")}
    desk.clerk.wait(desk.clerk.start("invoices", files=[("file", each) for each in files.items()])["workId"], "done")
    attached = {entry["name"]: entry["sha256"] for entry in desk.sandbox.log("xero.attachment")}
    own = {"invoice-PDF-1.pdf": files["hybrid.pdf"], "invoice-RE-1001.xml": files["three-vat-rates.xml"]}
    assert attached == {name: hashlib.sha256(content).hexdigest() for name, content in own.items()}
    (work,) = desk.clerk.items("work", key="RE-1001")
    for root in ("invoices", "console/invoices"):
        reply = desk.approver.request("GET", f"{root}/{work['workId']}/source")
        assert reply.content == files["three-vat-rates.xml"]
        assert reply.headers["content-disposition"] == 'attachment; filename="invoice-RE-1001.xml"'
        assert reply.headers["content-type"] == "application/octet-stream"
        assert refused(desk.stack.client("other", "orders.read").request, "GET", str(reply.url)).status == 403


def test_an_invoice_can_be_withdrawn_until_it_is_sent(desk):
    desk.sandbox.fault("answer", when="before", path="Attachments", status=503, times=3)
    posted, waiting = desk.clerk.start("invoices", content=UBL), desk.send(invoice(payable="9000.00"))
    desk.clerk.call("POST", f"work/{waiting['workId']}/withdraw")
    assert refused(desk.clerk.call, "POST", f"work/{posted['workId']}/withdraw").status == 409
    desk.stack.pass_time(3600)
    assert [desk.later(work)["phase"] for work in (posted, waiting)] == ["posted", "withdrawn"]


def test_one_that_was_rejected_by_mistake_is_reviewed_again_once(desk):
    work = desk.reject(desk.send(invoice(payable="9000.00")))
    again = [desk.clerk.start(f"invoices/{work['workId']}/review", key="again") for _ in range(2)]
    assert again[0]["approval"] == again[1]["approval"]
    assert "for review again" in reasons(again[0])
    assert desk.approve(again[0])["phase"] == "posted"
    for ended in (work, desk.send("test-indicator.xml")):
        assert refused(desk.clerk.start, f"invoices/{ended['workId']}/review").status == 409
    assert desk.owed() == 9000


def test_a_batch_names_the_columns_that_it_did_not_use(clerk):
    content = (CASES / "with-tax-and-account.csv").read_bytes()
    batch = clerk.start("invoices", content=content, params={"column": "account=ignore"})
    assert clerk.status(batch["workId"])["details"]["unusedColumns"] == ["account", "cost centre"]


def test_a_pdf_that_is_sent_with_its_fields_is_kept_as_the_source(stack, clerk):
    parts = [("file", ("scan.pdf", scan := pdf())), ("file", ("scan.json", json.dumps(invoice())))]
    status = clerk.wait(clerk.start("invoices", files=parts)["workId"], "posted")
    assert stack.host.storage.blobs[status["details"]["document"]][0] == scan


@pytest.mark.parametrize("change", [{"tax": "19.00"}, {"account": "6815"}, {"order": "PO-1"}, {"paid": "1.00"}])
def test_another_detail_for_an_invoice_that_is_posted_is_refused_and_not_dropped(clerk, change):
    clerk.wait(clerk.start("invoices", item := invoice(payable="120.00", tax="20.00"))["workId"], "posted")
    assert refused(clerk.start, "invoices", item | change).status == 409
