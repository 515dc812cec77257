"""Only a stored decision by the right person, in time, lets an invoice be posted."""

import base64
import json
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from onceward.local.client import Refusal
from onceward.local.waiting import until
from tests.support import at_once, cut_off, invoice, refused

DECISION_WRITE = '\\"decided\\"'


@pytest.fixture
def held(clerk):
    item = invoice(payable="9000.00")
    return clerk.start("invoices", item) | {"number": item["number"]}


def events(client, work, name):
    return [entry for entry in client.timeline(work["workId"]) if entry["event"] == name]


def test_an_open_approval_is_listed_and_notified_once(sandbox, approver, held):
    (listed,) = (item for item in approver.items("approvals") if item["workId"] == held["workId"])
    assert listed["subject"]["payable"] == "9000.00"
    assert listed["reasons"] == ["The amount is over 5000 EUR."]
    (notice,) = until(lambda: sandbox.log("notification", workId=held["workId"]), "a notification")
    assert (notice["type"], notice["approvalId"]) == ("approval.requested", listed["id"])


def test_a_notification_outlasts_an_outage_of_its_receiver(sandbox, clerk):
    outage = sandbox.fault("answer", when="before", path="/notifications", status=503, times=10**6)
    work = clerk.start("invoices", invoice(payable="9000.00"))
    outage.wait(2)
    outage.release()
    assert len(until(lambda: sandbox.log("notification", workId=work["workId"]), "a notification")) == 1


def test_a_stored_decision_whose_hint_is_lost_is_still_followed(stack, sandbox, approver, held):
    stored = sandbox.fault("hold", contains=[held["workId"], DECISION_WRITE])
    at_once(partial(cut_off, approver.decide, held["approval"]), lambda: (stored.wait(), stack.kill_worker()))
    approver.wait(held["workId"], "posted")
    assert len(sandbox.log("xero.bill", number=held["number"])) == 1


def test_a_hint_without_a_decision_posts_nothing(sandbox, clerk, approver, held):
    until(lambda: sandbox.log("notification", workId=held["workId"]), "the sweeper to be done with it")
    for name in ("wake", "ApprovalEvent", "approved"):
        # The route reads the record once, and the run that it woke reads it again.
        read = sandbox.fault("hold", method="GET", contains=[held["workId"]], skip=1)
        approver.call("POST", f"work/{held['workId']}/events/{name}", json={"approved": True})
        read.wait()
        read.release()
    assert clerk.status(held["workId"])["state"] == "waiting"
    approver.decide(held["approval"], "reject", "Not ours.")
    clerk.wait(held["workId"], "rejected")
    assert not sandbox.log("xero.put", number=held["number"])


def test_a_decision_that_commits_behind_a_503_is_a_success_once(sandbox, approver, held):
    fault = sandbox.fault("answer", status=503, contains=[held["workId"], DECISION_WRITE])
    assert approver.decide(held["approval"])["outcome"] == "approved"
    assert fault.hits == 1
    approver.wait(held["workId"], "posted")
    assert len(events(approver, held, "decided")) == 1
    assert len(sandbox.log("xero.bill", number=held["number"])) == 1


def test_callers_who_may_not_decide_are_refused_and_nothing_is_stored(stack, sandbox, clerk, held):
    role, approval = "invoices.approve", held["approval"]
    until(lambda: sandbox.log("notification", workId=held["workId"]), "the sweeper to be done with it")
    principal = base64.b64encode(json.dumps({"claims": [{"typ": "roles", "val": role}]}).encode()).decode()
    anonymous, easy_auth, tampered = (stack.client("approver", role) for _ in range(3))
    del anonymous.http.headers["Authorization"], easy_auth.http.headers["Authorization"]
    easy_auth.http.headers["X-MS-CLIENT-PRINCIPAL"] = principal
    signature = clerk.http.headers["Authorization"].rpartition(".")[2]
    tampered.http.headers["Authorization"] = f"{tampered.http.headers['Authorization'].rpartition('.')[0]}.{signature}"
    attempts = {
        "no token": (anonymous, approval, 401),
        "only the unsigned principal header": (easy_auth, approval, 401),
        "another token's signature": (tampered, approval, 401),
        "wrong audience": (stack.client("approver", role, aud="another-api"), approval, 401),
        "wrong issuer": (stack.client("approver", role, iss="https://issuer.invalid"), approval, 401),
        "expired": (stack.client("approver", role, exp=int(time.time()) - 120), approval, 401),
        "no expiry": (stack.client("approver", role, exp=None), approval, 401),
        "no role": (stack.client("approver"), approval, 403),
        "wrong role": (stack.client("approver", "invoices.operate"), approval, 403),
        "another scenario's role": (stack.client("approver", "orders.approve"), approval, 403),
        "app-only": (stack.client("approver", role, scp=None), approval, 403),
        "the requester": (stack.client("clerk", role), approval, 403),
        "stale fingerprint": (stack.client("approver", role), approval | {"fingerprint": "0" * 64}, 409),
    }
    timeline = clerk.timeline(held["workId"])
    statuses = {name: refused(client.decide, seen).status for name, (client, seen, _) in attempts.items()}
    assert statuses == {name: status for name, (_, _, status) in attempts.items()}
    assert clerk.timeline(held["workId"]) == timeline
    assert clerk.status(held["workId"])["approval"]["decision"] is None
    assert not sandbox.log("xero.put", number=held["number"])


@pytest.mark.settings(invoices_review_period=3)
def test_approve_reject_and_the_deadline_race_to_one_outcome(stack, sandbox, clerk, approver):
    objector = stack.client("objector", "invoices.approve")

    def race(lead):
        item = invoice(payable="9000.00")
        work = clerk.start("invoices", item)
        approval = work["approval"]
        start = datetime.fromisoformat(approval["deadline"]) - timedelta(seconds=lead)
        time.sleep(max(0, (start - datetime.now(UTC)).total_seconds()))
        answers = at_once(partial(approver.decide, approval), partial(objector.decide, approval, "reject", "No."))
        told = {(a.problem["decision"] if isinstance(a, Refusal) else a)["outcome"] for a in answers}
        status = clerk.wait(work["workId"], "done")
        outcome = status["approval"]["decision"]["outcome"]
        assert told == {outcome}
        assert sum(not isinstance(answer, Refusal) for answer in answers) == (outcome != "expired")
        assert len(events(clerk, work, "decided")) == 1
        assert status["phase"] == {"approved": "posted"}.get(outcome, outcome)
        assert len(sandbox.log("xero.bill", number=item["number"])) == (outcome == "approved")
        return outcome

    outcomes = at_once(*(partial(race, lead) for lead in (3, 0.3, 0.1, 0.05, 0.03, 0.02, 0.01, 0, -0.1)))
    assert outcomes[0] != "expired"
    assert outcomes[-1] == "expired"
