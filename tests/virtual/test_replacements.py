"""A corrected invoice never stands beside what it corrects."""

import itertools

import pytest

from tests.support import DAY, invoice, refused
from tests.virtual.books import lines, reasons

ORIGINAL = invoice(number="R-1", issued="2026-12-01", payable="119.00", tax="19.00")


def correction(payable, day, **more):
    return invoice(number="R-1", issued=f"2026-12-{day:02}", payable=payable, type="384") | more


def test_a_posted_original_is_offset_line_by_line(desk):
    original, corrected = desk.send("three-vat-rates.xml"), desk.send("corrected-384.xml")
    assert f"replaces Contoso GmbH RE-1001 of 2026-12-10, for 2029.00 EUR ({original['workId']})" in reasons(corrected)
    assert desk.owed() == 2029
    assert desk.approve(corrected)["phase"] == "posted"
    assert (desk.owed(), desk.owed("TotalTax")) == (1880, 280)
    assert lines(*desk.held("credit_notes")) == lines(desk.held()[0])
    assert [desk.send(name)["phase"] for name in ("three-vat-rates.xml", "corrected-384.xml")] == ["posted"] * 2
    assert desk.owed() == 1880


def test_an_original_that_still_waits_is_cancelled_for_good(desk):
    original = desk.send(large := ORIGINAL | {"payable": "11900.00", "tax": "1900.00"})
    desk.approve(desk.send(correction("50.00", 2)))
    assert [desk.later(original)["phase"], desk.send(large)["phase"]] == ["cancelled"] * 2
    assert refused(desk.clerk.start, f"invoices/{original['workId']}/review").status == 409
    assert (desk.owed(), desk.held("credit_notes")) == (50, [])


VERSIONS = [ORIGINAL, correction("50.00", 2), correction("60.00", 3, number="R-1/2", corrects="R-1")]


@pytest.mark.parametrize("order", list(itertools.permutations(VERSIONS)))
@pytest.mark.parametrize("approving", ["at once", "in order", "backwards"])
def test_in_whichever_order_they_come_and_are_approved_the_books_owe_the_latest(desk, order, approving):
    works = []
    for version in order:
        works.append(desk.send(version))
        if approving == "at once" and works[-1]["state"] == "waiting":
            desk.approve(works[-1])
    for work in works[:: -1 if approving == "backwards" else 1]:
        if desk.clerk.status(work["workId"])["state"] == "waiting":
            desk.approver.decide(work["approval"])
    desk.stack.pass_time(DAY)
    assert (desk.owed(), {desk.later(work)["state"] for work in works}) == (60, {"done"})


def test_a_chain_of_corrections_is_followed_to_its_end(desk):
    desk.send(ORIGINAL)
    for day, number, corrects in [(2, "K-1", "R-1"), (3, "K-2", "K-1"), (4, "K-3", "R-1")]:
        desk.approve(desk.send(correction(f"{day}0.00", day, number=number, corrects=corrects)))
        assert desk.owed() == day * 10


def test_only_the_latest_year_s_invoice_of_that_number_is_replaced(desk):
    desk.send(ORIGINAL | {"issued": "2025-12-01"})
    desk.approve(desk.send(ORIGINAL | {"payable": "238.00", "tax": "38.00"}))
    desk.approve(desk.send(correction("50.00", 2)))
    assert desk.owed() == 119 + 50


def test_a_correction_to_nothing_only_offsets(desk):
    desk.send(ORIGINAL)
    assert desk.approve(desk.send(correction("0.00", 2)))["succeeded"]
    assert (desk.owed(), len(desk.held())) == (0, 1)


def test_an_original_that_someone_has_voided_is_not_offset_again(desk):
    bill_id = desk.send(ORIGINAL)["details"]["billId"]
    desk.sandbox.call("POST", "xero/bills", json={"InvoiceID": bill_id, "Status": "VOIDED"})
    desk.approve(desk.send(correction("50.00", 2)))
    assert (desk.owed(), desk.held("credit_notes")) == (50, [])


def test_a_correction_waits_for_its_reversal_and_asks_a_person_if_that_is_abandoned(desk):
    original = desk.send(ORIGINAL)
    desk.sandbox.turn(xero_accounts=[])
    corrected = desk.approve(desk.send(correction("50.00", 2)))
    (reversal,) = desk.clerk.items("work", key=original["workId"])
    assert (corrected["state"], reversal["attention"]["reason"]) == ("running", "provider_refused")
    assert refused(desk.clerk.call, "POST", f"work/{reversal['workId']}/withdraw").status == 409
    desk.sandbox.turn(xero_accounts=["429"])
    desk.retry(reversal, "abandon")
    desk.stack.pass_time(DAY)
    corrected = desk.later(corrected)
    assert (corrected["attention"]["reason"], desk.owed()) == ("not_offset", 119)
    assert desk.retry(corrected)["phase"] == "posted"


def test_the_reviewer_is_told_if_the_original_is_not_on_record(desk):
    assert "RE-1001, which is not on record" in reasons(desk.send("corrected-384.xml"))


@pytest.mark.parametrize("fate", ["waits", "rejected"])
@pytest.mark.parametrize("cited", ["R-1", "R-01"])
def test_a_duplicate_that_was_never_posted_does_not_take_the_originals_place(desk, fate, cited):
    desk.send(ORIGINAL)
    duplicate = desk.send(ORIGINAL | {"number": "R-01", "issued": "2026-12-02"})
    if fate == "rejected":
        desk.reject(duplicate)
    desk.approve(desk.send(correction("50.00", 3, number="K-1", corrects=cited)))
    assert (desk.owed(), desk.later(duplicate)["state"]) == (50, "done")


def test_the_date_may_be_what_is_corrected_and_a_second_correction_may_keep_it(desk):
    desk.send(ORIGINAL | {"issued": "2026-12-21"})
    for payable in (50, 60):
        desk.approve(desk.send(correction(f"{payable}.00", 12)))
        assert desk.owed() == payable


@pytest.mark.parametrize(("credited", "owed"), [("119.00", 50), ("19.00", 31)])
def test_what_the_supplier_has_credited_in_full_is_not_offset_again(desk, credited, owed):
    desk.send(ORIGINAL)
    credit = desk.send(invoice(issued="2026-12-02", payable=credited, type="credit note", corrects="R-1"))
    corrected = desk.send(correction("50.00", 2))
    assert credit["workId"] in reasons(corrected)
    desk.approve(corrected)
    desk.approve(credit)
    desk.stack.pass_time(DAY)
    assert desk.owed() == owed


def test_a_credit_note_from_before_the_invoice_is_not_said_to_offset_it(desk):
    desk.send(invoice(number="R-1", issued="2026-12-01", payable="119.00"))
    desk.send(invoice(issued="2026-11-02", payable="119.00", type="credit note", corrects="R-1"))
    corrected = desk.send(invoice(issued="2026-12-03", payable="50.00", type="correction", corrects="R-1"))
    assert "which stays" in reasons(corrected)


def test_a_negative_correction_replaces_a_credit_note_and_only_takes_something_off_an_invoice(desk):
    desk.send(ORIGINAL)
    desk.approve(desk.send(invoice(number="C-1", issued="2026-12-02", payable="-40.00")))
    for number, corrects, owed in [("C-2", "C-1", 119 - 10), ("C-3", "R-1", 119 - 20)]:
        desk.approve(desk.send(correction("-10.00", 3, number=number, corrects=corrects)))
        assert desk.owed() == owed


def test_an_invoice_that_refers_to_another_or_reuses_a_corrected_number_waits(desk):
    original = desk.send(ORIGINAL)
    assert original["workId"] in reasons(desk.send(invoice(type="invoice", corrects="R-1")))
    desk.approve(desk.send(correction("50.00", 2)))
    assert original["workId"] in reasons(desk.send(ORIGINAL | {"issued": "2025-11-01"}))
