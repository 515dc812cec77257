"""Batches and backlogs under the providers' real limits."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import DAY, HOUR, MINUTE, UBL, as_csv, invoice


@pytest.fixture
def send(clerk):
    return lambda rows: clerk.start("invoices", content=as_csv(rows))["workId"]


def many(count):
    return [invoice() for _ in range(count)]


def posted(sandbox):
    """By number, when. None is there twice, and Xero never had to turn a call away."""
    bills = sandbox.log("xero.bill")
    times = {bill["number"]: bill["at"] for bill in bills}
    assert len(times) == len(bills)
    assert not sandbox.log("xero.throttled")
    return times


def calls(sandbox):
    return sandbox.state("xero_calls")["count"]


def events(clerk, row):
    (work,) = clerk.items("work", key=row["number"])
    return [entry["event"] for entry in clerk.timeline(work["workId"])]


def test_a_batch_goes_in_full_groups_and_an_urgent_invoice_passes_it(stack, sandbox, clerk, send):
    sandbox.turn(xero_latency=0.5)
    began, batch = time.time(), send(rows := many(600))
    stack.pass_time(15)
    expected = datetime.fromisoformat(clerk.status(batch)["details"]["expectedEnd"]).timestamp()
    sent, _ = time.time(), clerk.start("invoices", urgent := invoice())
    done = clerk.wait(batch, "done")
    times = posted(sandbox)
    assert (len(times), "expectedEnd" in done["details"]) == (601, False)
    assert calls(sandbox) <= 600 * 0.06 + 3
    assert times[urgent["number"]] - sent < 10
    assert max(times.values()) - began < 600 * 0.09
    assert abs(expected - max(times.values())) < 15
    assert "run_replaced" not in events(clerk, rows[-1])
    assert len(stack.host.hub.instances) == 2


def test_a_small_batch_does_not_wait_for_a_large_one(stack, sandbox, clerk, send):
    send(many(700))
    stack.pass_time(5)
    clerk.wait(send(many(100)), "done")
    assert len(posted(sandbox)) <= 500


def test_a_backlog_of_single_invoices_shares_calls(stack, sandbox, clerk):
    for row in many(120):
        clerk.start("invoices", row)
    stack.pass_time(MINUTE)
    assert len(posted(sandbox)) == 120
    assert calls(sandbox) < 50


def test_files_are_attached_inside_the_limit_and_behind_an_urgent_invoice(stack, sandbox, clerk):
    def own(number):
        return UBL.replace("DEMO-6", f"F{number}x{number**3}").replace("2025-09-18", str(issued - timedelta(number)))

    issued = datetime.now(UTC).date()
    clerk.start("invoices", files=[("file", (f"{number}.xml", own(number))) for number in range(70)])
    stack.pass_time(10)
    sent, _ = time.time(), clerk.start("invoices", urgent := invoice())
    stack.pass_time(3 * MINUTE)
    assert posted(sandbox)[urgent["number"]] - sent < 10
    assert len(sandbox.log("xero.attachment")) == 70


def test_one_bad_bill_fails_alone(stack, desk, sandbox, clerk, send):
    desk.configure(invoices_limits='{"EUR": "5000", "ZWG": "5000"}')
    rows = [row | {"account": "429"} for row in many(20)]
    rows[3]["account"], rows[11]["currency"] = "999", "ZWG"  # for which Xero refuses the item, and the whole call
    details = clerk.wait(send(rows), "done")["details"]
    assert details["counts"] == {"posted": 18, "attention": 2}
    assert [held["row"] for held in details["held"]] == [5, 13]
    assert len(posted(sandbox)) == 18


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_group_s_lost_request_or_reply_is_settled_item_by_item(stack, sandbox, clerk, send, method, when):
    sandbox.turn(xero_key_window=0)
    lost = sandbox.fault("drop", when=when, method=method, path="/xero/api")
    assert clerk.wait(send(many(30)), "done")["details"]["counts"] == {"posted": 30}
    stack.pass_time(HOUR)
    assert (lost.hits, len(posted(sandbox)), sandbox.state("xero_drafts")) == (1, 30, {})


def test_a_kill_after_a_group_is_posted_repeats_none_of_it(stack, sandbox, clerk, send):
    held = sandbox.fault("hold", method="POST", path="/xero/api")
    batch = send(many(30))
    held.wait()
    stack.kill_worker()
    held.release()
    assert clerk.wait(batch, "done")["details"]["counts"] == {"posted": 30}
    assert len(posted(sandbox)) == 30


def test_a_batch_whose_slow_slice_is_lost_with_the_task_hub_goes_on_soon(stack, sandbox, clerk, send):
    held = sandbox.fault("swallow", when="before", method="PUT", path="/xero/api")
    batch = send(many(3))
    stack.pass_time(10)
    stack.lose_task_hub()
    held.release()
    stack.pass_time(40)
    assert (len(posted(sandbox)), clerk.status(batch)["state"]) == (3, "done")


def test_a_pause_reaches_the_calls_that_already_have_their_time(stack, sandbox, clerk):
    limit = {"method": "PUT", "path": "/xero/", "status": 429, "headers": {"Retry-After": "40"}}
    throttled = sandbox.fault("answer", when="before", **limit)
    for row in many(8):
        clerk.start("invoices", row)
    throttled.wait()
    stack.pass_time(1)
    stack.kill_worker()  # so that only the pacer knows of it
    before = len(posted(sandbox))
    stack.pass_time(30)
    assert len(posted(sandbox)) == before < 8
    stack.pass_time(MINUTE)
    assert len(posted(sandbox)) == 8


def test_the_daily_limit_holds_and_a_raised_one_reaches_work_that_waits(stack, desk, sandbox, clerk, send):
    sandbox.turn(xero_calls_per_minute=60, xero_calls_per_day=12)
    desk.configure(xero_calls_per_day="12")
    batch = send(many(300))
    stack.pass_time(MINUTE)
    assert len(posted(sandbox)) == 200
    sandbox.turn(xero_calls_per_day=5000)
    desk.configure(xero_calls_per_day="4500")
    stack.pass_time(6 * MINUTE)
    assert (len(posted(sandbox)), clerk.status(batch)["state"]) == (300, "done")


def test_a_cancel_does_not_wait_for_a_turn_and_an_event_gets_none(stack, desk, sandbox, clerk, operator, send):
    desk.configure(xero_calls_per_day="6")
    batch = send(many(120))
    for _ in range(10):
        stack.pass_time(5)
        clerk.hint(batch)
    assert (len(posted(sandbox)), clerk.status(batch)["state"]) == (100, "running")
    operator.call("POST", f"work/{batch}/cancel", json={"reason": "Wrong file."})
    stack.pass_time(5)
    assert (len(posted(sandbox)), clerk.status(batch)["phase"]) == (100, "cancelled")


def test_many_bills_in_a_currency_that_xero_lacks_cost_one_more_call(desk, sandbox, clerk, send):
    desk.configure(invoices_limits='{"EUR": "5000", "ZWG": "5000"}')
    sandbox.turn(xero_calls_per_minute=60)
    rows = [invoice(currency=currency) for currency in ("EUR", "ZWG") * 20]
    assert clerk.wait(send(rows), "done")["details"]["counts"] == {"posted": 20, "attention": 20}
    assert calls(sandbox) == 4


def test_subscriptions_that_fall_due_together_stay_inside_stripe_s_rate(stack, sandbox, clerk):
    tomorrow = str(datetime.now(UTC).date() + timedelta(days=1))
    plan = {
        "amount": "9.00",
        "currency": "EUR",
        "interval": "month",
        "anchor": tomorrow,
        "paymentMethod": "pm_card_visa",
    }
    ids = [clerk.start("subscriptions", plan | {"customer": f"cus_{number}"})["workId"] for number in range(60)]
    stack.pass_time(DAY)
    assert (len(sandbox.log("stripe.charge")), sandbox.log("stripe.throttled")) == (60, [])
    assert not [entry for each in ids for entry in clerk.timeline(each) if entry["event"] == "run_replaced"]
