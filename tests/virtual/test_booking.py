"""What reaches the books for each kind of document."""

import json

import pytest

from tests.support import CASES, MINUTE, invoice, refused
from tests.unit.test_formats import pdf


@pytest.fixture
def send(stack, clerk):
    def send(name):
        clerk.start("invoices", content=(CASES / name).read_bytes())
        stack.pass_time(MINUTE)
        (work,) = (each for each in clerk.items("work") if each["workId"].startswith("invoice-"))
        return work

    return send


def bill(sandbox):
    (found,) = sandbox.state("xero_bills").values()
    assert len(sandbox.log("xero.bill")) == 1
    return found | found["LineItems"][0] | {"Due": found["DueDateString"][:10]}


@pytest.mark.parametrize(
    ("name", "expected", "noted"),
    [
        ("hybrid.pdf", {"Total": 119, "TaxAmount": 19, "Due": "2026-12-31"}, ""),
        ("export.xlsx", {"Total": 100, "Due": "2027-01-11"}, ""),
        ("xero-export.csv", {"Total": 180, "TaxAmount": 30, "Due": "2026-12-29"}, "Paper; Toner"),
        ("with-tax-and-account.csv", {"TaxAmount": 7, "AccountCode": "6815"}, ""),
        ("due-in-terms-text.xml", {"Due": "2026-12-31"}, ""),
        ("direct-debit.xml", {"Total": 120}, "Collected by direct debit"),
        ("three-vat-rates.xml", {"Total": 2029, "TaxAmount": 299}, "Order PO-4711"),
    ],
)
def test_it_is_posted_as_it_is_stated_and_once(sandbox, send, name, expected, noted):
    assert [send(name)["phase"] for _ in range(2)] == ["posted", "posted"]
    assert bill(sandbox).items() >= expected.items()
    assert noted in bill(sandbox)["Description"]


@pytest.mark.parametrize(("name", "paid"), [("prepaid-part.xml", "90.00"), ("prepaid-full.xml", "120.00")])
def test_a_prepayment_waits_and_then_keeps_its_gross_amount_and_tax(sandbox, approver, send, name, paid):
    work = send(name)
    assert (work["approval"]["subject"]["prepaid"], sandbox.log("xero.put")) == (paid, [])
    approver.decide(work["approval"])
    approver.wait(work["workId"], "posted")
    assert (bill(sandbox)["Total"], bill(sandbox)["TaxAmount"]) == (120, 20)
    assert f"{paid} EUR of it has been paid" in bill(sandbox)["Description"]


@pytest.mark.parametrize(("name", "phase"), [("other-buyer.xml", "in_review"), ("test-indicator.xml", "rejected")])
def test_what_is_not_ours_to_pay_is_not_posted(sandbox, send, name, phase):
    assert (send(name)["phase"], sandbox.log("xero.put")) == (phase, [])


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
    clerk.wait(clerk.start("invoices", item := invoice(tax="20.00"))["workId"], "posted")
    assert refused(clerk.start, "invoices", item | change).status == 409
