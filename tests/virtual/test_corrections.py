"""An input that is answered with success takes effect, or is the same as one that did."""

import pytest

from tests.support import UBL, as_csv, invoice, refused, unique

LARGE = "9000.00"
BENGALI = ("\u0995\u09cd\u09b0\u09df \u0993 \u09ac\u09bf\u0995\u09cd\u09b0\u09df " * 200)[:1900].strip()
"""It is within the limit as typed, and not once normalised."""


def e_invoice(number, iban="DE02120300000000202051"):
    account = f"<cac:PayeeFinancialAccount><cbc:ID>{iban}</cbc:ID></cac:PayeeFinancialAccount>"
    means = f"<cac:PaymentMeans>{account}</cac:PaymentMeans>"
    document = UBL.replace("DEMO-6", number).replace("Fabrikam SA", "Nobody Known Ltd").replace("FR111", "FR222")
    return document.replace("<cac:LegalMonetaryTotal>", f"{means}<cac:LegalMonetaryTotal>")


@pytest.mark.parametrize("rejected", [False, True], ids=["in review", "rejected"])
@pytest.mark.parametrize(
    ("change", "words", "field", "value"),
    [
        ({"due": "2027-03-01"}, "due date", "DueDateString", "2027-03-01"),
        ({"description": "Desks"}, "description", "LineItems", "Desks"),
    ],
)
def test_a_correction_is_a_new_version_under_a_new_review(
    sandbox, clerk, approver, rejected, change, words, field, value
):
    item = invoice(payable=LARGE, due="2027-02-01")
    first = clerk.start("invoices", item)
    if rejected:
        approver.decide(first["approval"], "reject", "Wrong.")
    second = clerk.start("invoices", item | change)
    assert f"This one differs in {words}." in second["approval"]["reasons"]
    assert refused(approver.decide, first["approval"]).problem["decision"]["outcome"] == (
        "rejected" if rejected else "voided"
    )
    assert clerk.start("invoices", item | change)["approval"] == second["approval"]
    approver.decide(second["approval"])
    clerk.wait(first["workId"], "posted")
    (bill,) = sandbox.log("xero.bill", number=item["number"])
    assert value in repr(sandbox.state("xero_bills")[bill["id"]][field])
    assert words in refused(clerk.start, "invoices", item).problem["detail"]


def test_whatever_an_e_invoice_changes_is_reviewed_again_but_not_how_it_is_laid_out(sandbox, clerk, approver):
    number = unique("E-")
    original = e_invoice(number)
    first = clerk.start("invoices", content=original, key=number)
    assert clerk.start("invoices", content=original.replace("><", ">\n<"))["approval"] == first["approval"]
    from_a_sheet = invoice(supplier="Nobody Known Ltd", number=number, issued="2025-09-18", payable="714.00")
    assert clerk.start("invoices", from_a_sheet)["approval"] == first["approval"]
    other_account = e_invoice(number, "NL91ABNA0417164300")
    assert refused(clerk.start, "invoices", content=other_account, key=number).status == 409
    second = clerk.start("invoices", content=other_account)["approval"]
    assert (second["reasons"][-1], second["subject"]["bankAccounts"]) == (
        "This one differs in bank account.",
        ["NL91ABNA0417164300"],
    )
    noted = other_account.replace(
        "<cbc:DocumentCurrencyCode>", "<cbc:Note>New address</cbc:Note><cbc:DocumentCurrencyCode>"
    )
    third = clerk.start("invoices", content=noted)["approval"]
    assert third["reasons"][-1] == "This one differs in other details."
    approver.decide(third)
    clerk.wait(first["workId"], "posted")
    assert "bank account" in refused(clerk.start, "invoices", content=original).problem["detail"]
    assert len(sandbox.log("xero.bill", number=number)) == 1


def test_nobody_who_sent_in_any_version_can_approve(stack, sandbox, approver):
    first, copier, corrector = (stack.client(unique(), "invoices.submit", "invoices.approve") for _ in range(3))
    item = invoice(payable=LARGE)
    approver.decide(first.start("invoices", item)["approval"], "reject", "Wrong.")
    copier.start("invoices", item)
    work = corrector.start("invoices", item | {"payable": "8000.00"})
    assert [refused(each.decide, work["approval"]).status for each in (first, copier, corrector)] == [403] * 3
    assert work["workId"] not in first.http.get("console/approvals").text
    assert not sandbox.log("xero.put", number=item["number"])
    approver.decide(work["approval"])
    approver.wait(work["workId"], "posted")


def test_only_an_identical_decision_or_resolution_is_a_repeat(sandbox, clerk, approver, operator):
    order = {"number": unique(), "item": "Desk", "quantity": 1}
    approval = clerk.wait(work_id := clerk.start("orders", order)["workId"], "waiting")["approval"]
    sandbox.fault("drop", path="^/orders")
    assert approver.decide(approval, "approve", "Fine.") == approver.decide(approval, "approve", "Fine.")
    assert refused(approver.decide, approval, "approve", "On second thoughts.").problem["decision"]["reason"] == "Fine."
    doubt = clerk.wait(work_id, "attention")["attention"]["id"]
    for _ in range(2):
        operator.resolve(doubt, "happened", "They have it.", "W-1")
    assert refused(operator.resolve, doubt, "happened", "They have it.", "W-2").status == 409
    assert refused(operator.resolve, doubt, "happened", "Another reason.", "W-1").status == 409
    assert clerk.wait(work_id, "sent")["effects"]["publish"]["receipt"] == {"id": "W-1"}


def test_the_longest_corrections_fit_to_the_last_one(sandbox, clerk, approver):
    item, text, approvals = invoice(), "𝄞" * 2000, []
    for number in range(19):
        work = clerk.start("invoices", item | {"payable": f"{9000 + number}.00", "description": text})
        approvals.append(work["approval"])
        approver.decide(work["approval"], "reject", text)
    approver.decide(clerk.start("invoices", item | {"payable": "8000.00", "description": text})["approval"])
    clerk.wait(work["workId"], "posted")
    assert [bill["total"] for bill in sandbox.log("xero.bill", number=item["number"])] == ["8000.00"]
    assert approver.decide(approvals[0], "reject", text)["outcome"] == "rejected"
    assert [entry["event"] for entry in clerk.timeline(work["workId"])].count("decided") == 20


def test_text_that_grows_when_it_is_normalised_harms_nothing(sandbox, clerk):
    rows = [invoice(description=BENGALI if number == 1 else "Plain") for number in range(3)]
    assert clerk.wait(clerk.start("invoices", content=as_csv(rows))["workId"], "done")["details"]["counts"] == {
        "posted": 3
    }
    assert clerk.start("invoices", rows[1])["phase"] == "posted"
    order = clerk.start("orders", {"number": unique(), "item": BENGALI[:250], "quantity": 1})
    clerk.wait(order["workId"], "waiting")
    texts = (BENGALI, "a" + "\u0301\u0316" * 900)
    firing = [
        {"status": "firing", "labels": {"alertname": unique()}, "annotations": {"description": t}, "startsAt": "x"}
        for t in texts
    ]
    assert len(clerk.call("POST", "webhooks/alerts", json={"alerts": firing})["items"]) == 2
    assert len(sandbox.log("xero.bill", number=rows[1]["number"])) == 1
