"""An invoice's way to one bill, judged on the sandbox's log."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial

import pytest

from onceward.local.waiting import until
from tests.e2e.records import edit
from tests.support import UBL, as_csv, at_once, cut_off, invoice, refused, unique

LARGE = "9000.00"
KEY_EXPIRED = 7 * 60


def bills(sandbox, item):
    return sandbox.log("xero.bill", number=item["number"])


def on_create(sandbox, item, do, **rule):
    return sandbox.fault(do, method="PUT", path="/xero/", contains=[item["number"]], **rule)


def on_post(sandbox, item, do, **rule):
    return sandbox.fault(do, method="POST", path="/xero/", contains=[item["number"]], **rule)


def test_an_invoice_within_the_rules_is_posted_as_it_was_sent(sandbox, clerk):
    item = invoice(payable="1234.56", due="2027-01-15", description='Chairs, "ergonomic" <b>')
    reply = clerk.http.post("invoices", json=item, headers={"Idempotency-Key": unique()})
    assert reply.status_code == 202
    assert reply.headers["Location"] == f"/api/work/{reply.json()['workId']}"
    status = clerk.wait(reply.json()["workId"], "posted")
    (bill,) = bills(sandbox, item)
    assert (bill["supplier"], bill["total"], bill["currency"]) == ("Acme Ltd", "1234.56", "EUR")
    assert status["details"]["billId"] == bill["id"]
    assert status["effects"]["bill"]["key"] == bill["key"]
    assert sandbox.state("xero_bills")[bill["id"]]["LineItems"][0]["Description"].startswith(item["description"])


@pytest.mark.parametrize("key", ["the same key", None], ids=["one key", "twenty keys"])
def test_twenty_simultaneous_submissions_and_a_late_one_make_one_bill(sandbox, clerk, key):
    item = invoice()
    submit = partial(clerk.start, "invoices", item, key and unique())
    (work_id,) = {work["workId"] for work in at_once(*[submit] * 20)}
    clerk.wait(work_id, "posted")
    assert submit()["workId"] == work_id
    assert [work["workId"] for work in clerk.items("work", key=item["number"])] == [work_id]
    assert len(bills(sandbox, item)) == 1


def test_a_key_used_for_another_request_is_refused(clerk):
    key, other = unique(), invoice()
    clerk.start("invoices", invoice(), key)
    assert refused(clerk.start, "invoices", other, key).status == 409
    assert not list(clerk.items("work", key=other["number"]))


def test_the_same_invoice_in_three_formats_at_once_is_one_bill(sandbox, clerk):
    series = unique("F")
    xml = UBL.replace("DEMO", series).encode()
    item = invoice(supplier="Fabrikam SA", number=f"{series}-6", issued="2025-09-18", payable="714")
    respelt = item | {"supplier": "FABRIKAM  sa"}
    started = at_once(*(partial(clerk.start, "invoices", content=body) for body in (xml, as_csv([respelt]))))
    for work in [*started, clerk.start("invoices", item)]:
        clerk.wait(work["workId"], "done")
    assert [(bill["supplier"], Decimal(bill["total"])) for bill in bills(sandbox, item)] == [("Fabrikam SA", 714)]


def test_the_same_number_from_two_suppliers_is_two_bills(sandbox, clerk):
    item = invoice()
    for supplier in ("Acme Ltd", "Contoso GmbH"):
        clerk.wait(clerk.start("invoices", item | {"supplier": supplier})["workId"], "posted")
    assert {bill["supplier"] for bill in bills(sandbox, item)} == {"Acme Ltd", "Contoso GmbH"}


def test_the_same_number_with_another_amount_is_refused_naming_the_first(clerk):
    item = invoice()
    first = clerk.start("invoices", item)
    refusal = refused(clerk.start, "invoices", item | {"payable": "121.00"})
    assert (refusal.status, refusal.problem["workId"]) == (409, first["workId"])
    assert "payable" in refusal.problem["detail"]


def test_a_credit_note_waits_and_leaves_its_number_free(sandbox, clerk):
    item = invoice()
    credit = clerk.start("invoices", item | {"type": "credit note"})
    assert (credit["state"], credit["phase"]) == ("waiting", "in_review")
    clerk.wait(clerk.start("invoices", item)["workId"], "posted")
    assert len(bills(sandbox, item)) == 1


def test_a_rejected_invoice_can_be_corrected_but_is_reviewed_again(sandbox, clerk, approver):
    item = invoice(payable=LARGE)
    work = clerk.start("invoices", item, item["number"])
    approver.decide(work["approval"], "reject", "The amount is wrong.")
    clerk.wait(work["workId"], "rejected")
    assert clerk.start("invoices", item)["phase"] == "rejected"
    corrected = clerk.start("invoices", item | {"payable": "90.00"})
    assert (corrected["workId"], corrected["state"]) == (work["workId"], "waiting")
    assert clerk.start("invoices", item, item["number"])["workId"] == work["workId"]
    approver.decide(corrected["approval"])
    clerk.wait(work["workId"], "posted")
    assert [bill["total"] for bill in bills(sandbox, item)] == ["90.00"]


def test_kills_in_the_wait_and_after_the_provider_commits_make_one_bill(stack, sandbox, clerk, approver):
    item = invoice(payable=LARGE)
    work = clerk.start("invoices", item)
    deadline = datetime.fromisoformat(work["approval"]["deadline"])
    assert abs(deadline - datetime.now(UTC) - timedelta(days=30)) < timedelta(minutes=1)
    stack.kill_worker()
    clerk.wait(work["workId"], "waiting")
    held = on_post(sandbox, item, "hold")
    approver.decide(work["approval"])
    held.wait()
    sandbox.turn(clock_ahead=KEY_EXPIRED)
    stack.kill_worker()
    clerk.wait(work["workId"], "posted")
    assert len(bills(sandbox, item)) == len(sandbox.log("xero.put", number=item["number"])) == 1
    assert [entry["recovery"] for entry in clerk.timeline(work["workId"]) if entry["event"] == "sent"] == [True]


def test_a_refusal_waits_for_a_person_and_is_retried_under_a_new_key(sandbox, clerk, operator):
    item = invoice()
    sandbox.turn(xero_accounts=[])
    status = clerk.wait(clerk.start("invoices", item)["workId"], "attention")
    assert status["attention"]["kind"] == "NeedsIntervention"
    assert "account code" in status["attention"]["known"]
    assert len(sandbox.log("xero.draft_deleted", number=item["number"])) == 1
    until(lambda: sandbox.log("notification", type="attention.required", workId=status["workId"]), "a notification")
    (queued,) = (found for found in operator.items("attention") if found["workId"] == status["workId"])
    assert queued["sent"]["request"]["InvoiceNumber"] == item["number"]
    assert refused(clerk.resolve, queued["id"], "retry", "Not mine to say.").status == 403
    assert refused(operator.resolve, queued["id"], "did_not_happen", "Not on offer.").status == 422
    sandbox.turn(xero_accounts=None)
    operator.resolve(status["attention"]["id"], "retry", "The account exists now.")
    clerk.wait(status["workId"], "posted")
    assert len(bills(sandbox, item)) == 1


def test_an_amount_that_xero_would_round_is_never_sent(sandbox, clerk, approver, operator):
    item = invoice(currency="KWD", payable="1,000.125")
    work = clerk.start("invoices", item)
    approver.decide(work["approval"])
    status = clerk.wait(work["workId"], "attention")
    assert operator.resolve(status["attention"]["id"], "abandon", "Entered by hand.")["phase"] == "abandoned"
    assert not sandbox.log("xero.put", number=item["number"])


def test_retry_after_is_honoured(sandbox, clerk):
    item = invoice()
    on_create(sandbox, item, "answer", when="before", status=429, headers={"Retry-After": "2"})
    work_id = clerk.start("invoices", item)["workId"]
    clerk.hint(work_id)
    clerk.wait(work_id, "posted")
    times = {entry["event"]: datetime.fromisoformat(entry["at"]) for entry in clerk.timeline(work_id)}
    assert times["drafting"] - times["not_taken"] >= timedelta(seconds=2)
    assert len(bills(sandbox, item)) == 1


def test_work_in_every_phase_survives_the_loss_of_the_task_hub(stack, sandbox, clerk, approver):
    doubted, waiting, decided, unsent, sent = (
        invoice(),
        invoice(payable=LARGE),
        invoice(payable=LARGE),
        invoice(),
        invoice(),
    )
    rows = [invoice() for _ in range(60)]
    sandbox.turn(xero_hidden=[doubted["number"]])
    unanswered = on_post(sandbox, doubted, "drop", times=1000)
    works = [clerk.start("invoices", item) for item in (doubted, waiting, decided)]
    unanswered.wait()
    holds = [
        unanswered,
        sandbox.fault("hold", contains=[works[2]["workId"], '\\"decided\\"']),
        sandbox.fault("hold", when="before", path=r"\$batch", contains=[rows[55]["number"]]),
        on_create(sandbox, unsent, "hold", when="before"),
        on_post(sandbox, sent, "hold"),
    ]

    def lose_the_hub():
        holds[1].wait()
        works.append(clerk.start("invoices", content=as_csv(rows)))
        holds[2].wait()
        works.extend(clerk.start("invoices", item) for item in (unsent, sent))
        holds[3].wait()
        holds[4].wait()
        stack.lose_task_hub()

    at_once(lose_the_hub, partial(cut_off, approver.decide, works[2]["approval"]))
    sandbox.turn(xero_hidden=None)
    for hold in holds:
        hold.release()
    approver.decide(works[1]["approval"])
    assert all(clerk.wait(work["workId"], "done", seconds=90)["succeeded"] for work in works)
    posted = [bill["number"] for bill in sandbox.log("xero.bill")]
    assert {posted.count(item["number"]) for item in (doubted, waiting, decided, unsent, sent, *rows)} == {1}


def test_a_record_that_cannot_be_read_harms_only_itself(stack, clerk, approver, operator):
    good, bad = invoice(payable="9000.00"), invoice(payable="9000.00")
    refusing = stack.sandbox.fault("answer", when="before", path="/notifications", times=10**6)
    good_id, bad_id = (clerk.start("invoices", item)["workId"] for item in (good, bad))
    edit(stack, bad_id, lambda record: record.update(addedLater=1))
    for path in ("work?state=waiting&limit=200", "approvals?limit=200"):
        page = approver.call("GET", path)
        assert (good_id in repr(page["items"]), page["unreadable"]) == (True, [bad_id])
    assert all(bad_id in approver.http.get(f"console/{page}").raise_for_status().text for page in ("approvals", "work"))
    approver.http.get("console").raise_for_status()
    assert "addedLater" in refused(clerk.status, bad_id).problem["detail"]
    batch = clerk.wait(clerk.start("invoices", [bad, invoice()])["workId"], "done")
    assert batch["details"]["counts"] == {"posted": 1, "error": 1}
    until(lambda: clerk.call("GET", "health")["sweeperFailures"] == 1, "health to show it")
    assert bad_id in operator.call("GET", "doctor")["checks"][0]["detail"]
    edit(stack, bad_id, lambda record: record.pop("addedLater"))
    refusing.release()
    until(lambda: clerk.call("GET", "health")["sweeperFailures"] == 0, "health to recover")
