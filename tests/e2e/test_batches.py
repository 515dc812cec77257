import json

from onceward.local.waiting import until
from tests.support import PUBLIC_INVOICES, as_csv, invoice, needs_public_invoices, refused


def test_rows_that_wait_or_fail_hold_up_no_others(sandbox, clerk, approver):
    good, stuck, large = [invoice() for _ in range(70)], invoice(), invoice(payable="9000.00")
    clerk.start("invoices", earlier := invoice())
    bad = [invoice(issued="03/04/2026"), earlier | {"payable": "1.00"}, good[1], invoice(payable="0.00")]
    outage = sandbox.fault("answer", when="before", method="PUT", path="/xero/", contains=[stuck["number"]], times=999)
    batch = clerk.start("invoices", content=as_csv([stuck, large, *good, *bad]))["workId"]

    def counts():
        return clerk.status(batch)["details"]["counts"]

    expected = {"posted": 70, "approved": 1, "in_review": 1, "rejected": 1, "duplicate": 1, "error": 2}
    until(lambda: counts() == expected, "all but two rows to finish")
    outage.release()
    details = clerk.wait(batch, "done")["details"]
    assert [(error["row"], error.get("column")) for error in details["errors"]] == [(74, "issued"), (75, None)]
    (waiting,) = (row for row in details["held"] if row["state"] == "waiting")
    assert waiting["row"] == 3
    assert (
        clerk.status(waiting["workId"])["createdAt"] > clerk.status(batch)["createdAt"]
    )  # or it would be born overdue
    approver.decide(approver.status(waiting["workId"])["approval"])
    until(lambda: counts()["posted"] == 72, "the approved row to be counted")
    posted = [bill["number"] for bill in sandbox.log("xero.bill")]
    assert {posted.count(item["number"]) for item in (stuck, large, *good)} == {1}


def test_a_json_list_is_a_batch_and_the_same_key_returns_it(clerk):
    rows = [invoice(), invoice()]
    first, again = (clerk.start("invoices", rows, rows[0]["number"]) for _ in range(2))
    assert first["workId"] == again["workId"]
    assert clerk.wait(first["workId"], "done")["details"]["counts"] == {"posted": 2}


def test_the_date_order_can_be_given(clerk):
    work = clerk.start("invoices", invoice(issued="03/04/2026"), params={"dateOrder": "mdy"})
    assert clerk.status(work["workId"])["details"]["invoice"]["issued"] == "2026-03-04"


def test_an_upload_that_breaks_off_is_refused(clerk):
    part = (
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + as_csv([invoice()]) + b"\r\n"
    )
    headers = {"Idempotency-Key": "broken", "Content-Type": "multipart/form-data; boundary=b"}
    assert refused(clerk.call, "POST", "invoices", content=part + part[:-9], headers=headers).status == 422


def test_too_many_rows_are_refused(clerk):
    assert refused(clerk.start, "invoices", content=json.dumps([invoice()] * 10_001)).status == 413


@needs_public_invoices
def test_each_public_e_invoice_is_admitted_and_its_twin_is_the_same_work(clerk):
    def outcome(path):
        reply = clerk.http.post("invoices", content=path.read_bytes(), headers={"Idempotency-Key": path.name})
        return reply.status_code, reply.json()["workId"]

    for ubl in sorted(PUBLIC_INVOICES.glob("*_ubl.xml")):
        status, work_id = outcome(ubl)
        assert status in (202, 409)  # some of the files reuse a number with another amount
        assert outcome(ubl.with_name(ubl.name.replace("ubl", "uncefact"))) == (status, work_id)


def test_withdrawing_a_batch_cancels_its_invoices_that_are_not_yet_posted(sandbox, clerk):
    rows = [invoice(), invoice(payable="9000.00")]
    outage = sandbox.fault("answer", when="before", status=503, path="/xero/api", times=1000)
    work_id = clerk.start("invoices", rows)["workId"]
    outage.wait()
    clerk.wait(work_id, "posting")
    clerk.call("POST", f"work/{work_id}/withdraw")
    assert clerk.wait(work_id, "done")["phase"] == "withdrawn"
    outage.release()
    ids = [found["workId"] for row in rows for found in clerk.items("work", key=row["number"])]
    assert [clerk.wait(each, "done")["phase"] for each in ids] == ["cancelled"] * 2
    assert not [bill for row in rows for bill in sandbox.log("xero.bill", number=row["number"])]
