"""Suppliers' records, and how many people it takes to change them or to pass an invoice."""

import re

import pytest

from tests.support import CASES, invoice, refused
from tests.virtual.books import reasons

OLD, NEW = "DE89370400440532013000", "LT121000011101001000"


def ask(desk, **fields):
    return desk.later(desk.clerk.start("invoices/suppliers", fields))


def record(desk, name):
    return next((each for each in desk.clerk.items("invoices/suppliers") if each["name"] == name), None)


def test_a_changed_bank_account_is_shown_beside_the_old_and_takes_two_approvers(desk):
    desk.send("three-vat-rates.xml")
    work = desk.send("changed-iban-and-vat-id.xml")
    assert f"from {OLD} to {NEW}" in reasons(work)
    assert "from DE111111111 to LT999999999" in reasons(work)
    assert (desk.approve(work)["phase"], record(desk, "Contoso GmbH")["bankAccounts"]) == ("in_review", [OLD])
    assert desk.approve(work, by="second")["phase"] == "posted"
    assert record(desk, "Contoso GmbH")["bankAccounts"] == [OLD, NEW]


def test_the_first_account_of_a_supplier_that_has_only_a_name_is_reviewed_once(desk):
    first, rival = (desk.send(invoice(iban=account)) for account in (OLD, NEW))
    assert f"{OLD}, is new" in reasons(first)
    desk.approve(first)
    desk.approve(rival)  # whose approver saw no change of account, so it isn't taken on
    assert desk.send(invoice(iban="de89 3704 0044 0532 0130 00"))["phase"] == "posted"
    assert desk.send(invoice(iban=NEW))["approval"]["people"] == 2


def test_an_approver_can_add_a_new_supplier_whose_next_invoice_then_goes_straight_through(desk):
    new = {"supplier": "Northwind BV", "iban": NEW}
    desk.approve(desk.send(invoice(**new)))
    second = desk.send(invoice(**new))
    assert "not known" in reasons(second)
    assert refused(desk.approve, second, "something_else").status == 422
    desk.approve(second, "add_supplier")
    assert desk.send(invoice(**new | {"supplier": "NORTHWIND  bv"}))["phase"] == "posted"
    assert {bill["Contact"]["Name"] for bill in desk.held()} == {"Northwind BV"}


def test_a_record_gives_its_spellings_terms_and_account_once_a_second_person_has_approved(desk):
    change = ask(desk, name="Northwind BV", spellings=["NW Traders"], paymentDays=14, account="6815")
    assert refused(desk.stack.client("clerk", "invoices.approve").decide, change["approval"]).status == 403
    assert (record(desk, "Northwind BV"), desk.approve(change)["phase"]) == (None, "saved")
    desk.send(invoice(supplier="nw traders", issued="2026-12-01"))
    (bill,) = desk.held()
    booked = bill["Contact"]["Name"], bill["DueDateString"][:10], bill["LineItems"][0]["AccountCode"]
    assert booked == ("Northwind BV", "2026-12-15", "6815")
    assert refused(ask, desk, name="Acme Ltd", spellings=["NW Traders"]).status == 409


def test_an_approval_of_a_change_does_not_apply_to_a_record_that_has_changed_since(desk):
    changes = [ask(desk, name="Contoso GmbH", bankAccounts=[account]) for account in (NEW, "GB33BUKB20201555555555")]
    assert [desk.approve(change)["phase"] for change in changes] == ["saved", "failed"]
    assert record(desk, "Contoso GmbH").items() >= {"bankAccounts": [NEW], "vatId": "DE111111111"}.items()


def test_blocking_takes_nobody_else_and_stops_what_waits_or_is_queued(desk):
    desk.configure(xero_calls_per_minute="4")
    waiting = desk.send(invoice(payable="9000.00"))
    desk.send_all([invoice() for _ in range(10)])
    assert ask(desk, name="acme ltd", blocked=True)["phase"] == "saved"
    posted = len(desk.held())
    desk.approver.decide(waiting["approval"])
    desk.stack.pass_time(3600)
    assert (desk.later(waiting)["phase"], desk.send(invoice())["phase"]) == ("rejected", "rejected")
    assert len(desk.held()) == posted < 10
    assert ask(desk, name="Acme Ltd", blocked=False)["state"] == "waiting"


def test_above_the_second_limit_an_invoice_takes_two_approvers(desk):
    desk.configure(invoices_second_limits='{"EUR": "20000"}')
    sent = [invoice(payable="20000.00"), invoice(payable="20000.01"), invoice(currency="USD")]
    assert [desk.send(item)["approval"].get("people", 1) for item in sent] == [1, 2, 2]


def test_the_console_offers_the_option_and_the_source(desk):
    content = (CASES / "three-vat-rates.xml").read_bytes().replace(b"Contoso GmbH", b"Northwind BV")
    page = desk.approver.request("GET", f"console/work/{(work := desk.send(content))['workId']}").text
    assert 'name="options" value="add_supplier"' in page
    assert f"/invoices/{work['workId']}/source" in page
    form = dict(re.findall(r'name="(csrf|fingerprint)" value="(\w+)"', page))
    form |= {"decision": "approve", "options": "add_supplier"}
    desk.approver.http.post(f"console/approvals/{work['approval']['id']}", data=form)
    assert (desk.later(work)["phase"], record(desk, "Northwind BV")["bankAccounts"]) == ("posted", [OLD])


@pytest.mark.parametrize("disguise", [{"supplier": "Contoso GmbH."}, {"supplier": "Other", "vatId": "DE111111111"}])
def test_another_name_does_not_get_a_changed_account_past_the_second_approver(desk, disguise):
    work = desk.send(invoice(iban=NEW, **disguise))
    assert f"may be Contoso GmbH. Its bank account has changed from {OLD}" in reasons(work)
    assert work["approval"]["people"] == 2


def test_a_name_like_a_blocked_one_is_pointed_out(desk):
    ask(desk, name="Shady Ltd", blocked=True)
    assert "may be Shady Ltd, which is blocked" in reasons(desk.send(invoice(supplier="Shady Limited")))
