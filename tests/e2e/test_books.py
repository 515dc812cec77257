"""One bill in Xero's books, whatever arrives late, whatever the ledger forgets, and whoever else keys one in."""

import json
from datetime import timedelta

import pytest

from onceward.ledger import keys, table
from onceward.ledger.encoding import decode
from onceward.ledger.records import AnyWork
from onceward.local.waiting import until
from tests.e2e.records import backdate, edit, rows_of
from tests.e2e.test_invoices import KEY_EXPIRED, bills, on_create, on_post
from tests.support import invoice, refused

pytestmark = pytest.mark.settings(xero_timeout=2)


def statuses(sandbox, item):
    return sorted(b["Status"] for b in sandbox.state("xero_bills").values() if b["InvoiceNumber"] == item["number"])


def key_in(sandbox, item, supplier="ACME  ltd"):
    line = {"Description": "By hand", "UnitAmount": 120, "AccountCode": "429"}
    bill = {"Type": "ACCPAY", "Contact": {"Name": supplier}, "InvoiceNumber": item["number"], "LineItems": [line]}
    return sandbox.call("POST", "xero/bills", json=bill | {"Status": "AUTHORISED"})["InvoiceID"]


def events(client, work_id):
    return [entry["event"] for entry in client.timeline(work_id)]


@pytest.mark.parametrize("delay", [KEY_EXPIRED, 3600], ids=["after its key", "after its token"])
@pytest.mark.parametrize("step", [on_create, on_post], ids=["draft", "posting"])
def test_a_request_that_arrives_however_late_makes_no_second_bill_and_leaves_no_draft(sandbox, clerk, step, delay):
    item = invoice()
    late = step(sandbox, item, "hold", when="before")
    work_id = clerk.start("invoices", item)["workId"]
    assert clerk.wait(work_id, "done")["phase"] == "posted"
    sandbox.turn(clock_ahead=delay)
    late.deliver()
    stray = step is on_create and delay == KEY_EXPIRED
    until(lambda: statuses(sandbox, item) == ["AUTHORISED", *["DELETED"] * stray], "any stray draft to go")
    assert len(bills(sandbox, item)) == 1


@pytest.mark.parametrize("step", [on_create, on_post], ids=["draft", "posting"])
def test_a_lost_reply_needs_no_person_although_the_key_is_forgotten_and_lookups_miss(sandbox, clerk, step):
    item = invoice()
    sandbox.turn(xero_hidden=[item["number"]], xero_key_window=0)
    step(sandbox, item, "drop")
    work_id = clerk.start("invoices", item)["workId"]
    clerk.wait(work_id, "posted")
    sandbox.turn(xero_hidden=None)
    until(lambda: "DRAFT" not in statuses(sandbox, item), "any stray draft to go")
    assert (len(bills(sandbox, item)), "attention" in events(clerk, work_id)) == (1, False)


def test_the_watch_for_drafts_ends_and_a_stray_that_someone_approved_is_reported(stack, sandbox, clerk, operator):
    item = invoice()
    late = on_create(sandbox, item, "hold", when="before")
    clerk.wait(work_id := clerk.start("invoices", item)["workId"], "posted")
    blind = sandbox.fault("answer", when="before", method="GET", path="/xero/", contains=[item["number"]], times=999)
    sandbox.turn(clock_ahead=KEY_EXPIRED)
    late.deliver()
    (stray,) = (key for key, draft in sandbox.state("xero_drafts").items() if draft["number"] == item["number"])
    sandbox.call("POST", "xero/bills", json={"InvoiceID": stray, "Status": "AUTHORISED"})
    blind.release()
    doubt = clerk.wait(work_id, "attention")["attention"]
    assert (doubt["reason"], stray in doubt["known"]) == ("stray_draft", True)
    sandbox.call("POST", "xero/bills", json={"InvoiceID": stray, "Status": "VOIDED"})
    backdate(stack, work_id, timedelta(hours=1), "finishedAt")
    assert operator.resolve(doubt["id"], "retry", "Voided.")["phase"] == "posted"
    watching = []
    until(lambda: edit(stack, work_id, lambda r: watching.append("looseDrafts" in r)) and not watching[-1], "its end")
    assert clerk.status(work_id)["succeeded"]


def test_a_bill_that_was_paid_before_its_repeat_is_no_refusal(sandbox, clerk):
    item = invoice()
    sandbox.turn(xero_hidden=[item["number"]])
    reply = on_post(sandbox, item, "swallow")
    work_id = clerk.start("invoices", item)["workId"]
    reply.wait()
    sandbox.call("POST", "xero/bills", json={"InvoiceID": bills(sandbox, item)[0]["id"], "Status": "PAID"})
    reply.release()
    assert clerk.wait(work_id, "done", "attention")["phase"] == "posted"
    assert statuses(sandbox, item) == ["PAID"]


@pytest.mark.parametrize("queued_as", ["never tried", "tried", "never tried, and voided since"])
def test_a_ledger_that_is_put_back_posts_nothing_again(stack, sandbox, clerk, approver, queued_as):
    item, backup = invoice(payable="9000.00"), {}
    outage = sandbox.fault("answer", when="before", path="/xero/api", contains=[item["number"]], status=401, times=999)
    work = clerk.start("invoices", item)
    if queued_as != "tried":
        edit(stack, work["workId"], backup.update)
    approver.decide(work["approval"])
    outage.wait(2)
    if queued_as == "tried":
        edit(stack, work["workId"], backup.update)
    outage.release()
    clerk.wait(work["workId"], "posted")
    sandbox.turn(clock_ahead=3600)
    bill, status = bills(sandbox, item)[0]["id"], "VOIDED" if "voided" in queued_as else "AUTHORISED"
    sandbox.call("POST", "xero/bills", json={"InvoiceID": bill, "Status": status})
    put_back(stack, work["workId"], backup)
    if queued_as != "tried":
        approver.decide(work["approval"])
    restored = clerk.wait(work["workId"], "posted", "attention")
    assert bill in (restored["attention"]["known"] if status == "VOIDED" else restored["details"]["billId"])
    assert statuses(sandbox, item) == [status]


def put_back(stack, work_id, backup):
    """The record with its index rows, and one more line in its timeline, so that its effect gets another key."""
    backup["timeline"].append(backup["timeline"][-1] | {"seq": len(backup["timeline"]) + 1, "event": "run_replaced"})
    backup["run"]["number"] += 1
    shard, work = keys.shard(work_id), decode(AnyWork, work_id, json.dumps(backup))
    with rows_of(stack) as rows:
        present = [row for row in rows.query_entities(f"PartitionKey eq '{shard}'") if row["RowKey"].endswith(work_id)]
        gone = [table.delete(row) for row in present if row["RowKey"] not in {keys.record(work_id), *keys.index(work)}]
        record = table.put(table.row(shard, keys.record(work_id), json.dumps(backup)))
        rows.submit_transaction([record, *gone, *(table.put(table.row(shard, key)) for key in keys.index(work))])


@pytest.mark.parametrize(
    ("resolution", "phase", "in_the_books"),
    [("happened", "posted", 1), ("did_not_happen", "posted", 2), ("abandon", "abandoned", 1)],
)
def test_a_bill_that_was_keyed_in_by_hand_is_for_a_person_to_judge(
    sandbox, clerk, operator, resolution, phase, in_the_books
):
    item = invoice()
    theirs = key_in(sandbox, item)
    doubt = clerk.wait(work_id := clerk.start("invoices", item)["workId"], "attention")["attention"]
    assert (doubt["reason"], theirs in doubt["known"]) == ("possible_duplicate", True)
    unrelated = key_in(sandbox, invoice())
    assert refused(operator.resolve, doubt["id"], "happened", "That one.", unrelated).status == 409
    operator.resolve(doubt["id"], resolution, "I looked.", theirs if resolution == "happened" else None)
    status = clerk.wait(work_id, "done")
    assert (status["phase"], statuses(sandbox, item)) == (phase, ["AUTHORISED"] * in_the_books)
    assert (status["details"]["billId"] == theirs) == (resolution == "happened")


def test_another_suppliers_bill_of_that_number_is_no_duplicate(sandbox, clerk):
    key_in(sandbox, item := invoice(), "Contoso GmbH")
    assert clerk.wait(clerk.start("invoices", item)["workId"], "done", "attention")["phase"] == "posted"


@pytest.mark.parametrize("status", [429, 503])
def test_nothing_is_written_until_the_books_have_been_asked(sandbox, clerk, status):
    item = invoice()
    key_in(sandbox, item)
    failure = {"status": status, "headers": {"Retry-After": "1"}, "times": 2}
    sandbox.fault("answer", when="before", method="GET", path="/xero/", contains=[item["number"]], **failure)
    assert (
        clerk.wait(clerk.start("invoices", item)["workId"], "attention")["attention"]["reason"] == "possible_duplicate"
    )
    assert not sandbox.log("xero.put", number=item["number"])


def test_an_outage_in_the_middle_of_a_batch_leaves_nothing_for_a_person(sandbox, clerk):
    rows = [invoice() for _ in range(40)]
    sandbox.turn(xero_key_window=0)
    outage = sandbox.fault("answer", when="before", path="/xero/api", status=503, skip=2, times=10**6)
    batch = clerk.start("invoices", rows)["workId"]
    outage.wait(5)
    outage.release()
    assert clerk.wait(batch, "done")["details"]["counts"] == {"posted": 40}
    posted = [bill["number"] for bill in sandbox.log("xero.bill")]
    assert {posted.count(row["number"]) for row in rows} == {1}


def test_a_retry_after_date_years_away_stops_nothing(sandbox, clerk):
    first, second = invoice(), invoice()
    far = on_create(
        sandbox, first, "answer", when="before", status=429, headers={"Retry-After": "Fri, 01 Jan 2038 00:00:00 GMT"}
    )
    works = [clerk.start("invoices", first)]
    far.wait()
    for work in [*works, clerk.start("invoices", second)]:
        clerk.wait(work["workId"], "posted")
    assert (len(bills(sandbox, first)), len(bills(sandbox, second))) == (1, 1)


def test_a_posting_that_xero_refuses_is_no_bill_even_while_its_draft_cannot_be_deleted(sandbox, clerk):
    item, refusal = invoice(), json.dumps({"Type": "ValidationException", "Elements": []})
    sandbox.turn(xero_accounts=[])
    undeletable = sandbox.fault("answer", when="before", method="POST", contains=["DELETED"], status=400, body=refusal)
    assert clerk.wait(clerk.start("invoices", item)["workId"], "done", "attention")["state"] == "attention"
    assert (undeletable.hits, statuses(sandbox, item)) == (1, ["DELETED"])


def test_an_abandoned_posting_that_arrives_after_the_invoice_was_sent_again_posts_nothing(
    stack, sandbox, clerk, operator
):
    item = invoice()
    late = on_post(sandbox, item, "hold", when="before")
    outage = sandbox.fault("answer", when="before", path="/xero/api", following=late.id, times=999)
    work_id = clerk.start("invoices", item)["workId"]
    outage.wait()
    backdate(stack, work_id, timedelta(hours=2), "effects.bill.createdAt")
    operator.resolve(clerk.wait(work_id, "attention")["attention"]["id"], "abandon", "Xero is down.")
    assert clerk.status(work_id)["effects"]["bill"]["watermark"] == "abandoned"
    clerk.start("invoices", item)
    outage.release()
    clerk.wait(work_id, "posted")
    late.deliver()
    assert statuses(sandbox, item) == ["AUTHORISED", "DELETED"]
