import pytest

from tests.support import ROOT, refused, unique


@pytest.fixture
def order():
    return {"number": unique("PO-"), "item": "Desk", "quantity": 2}


def approve(clerk, approver, order):
    work_id = clerk.start("orders", order)["workId"]
    approver.decide(clerk.wait(work_id, "waiting_for_approval")["approval"])
    return work_id


def test_an_approved_order_is_published_once(sandbox, clerk, approver, order):
    work_id = approve(clerk, approver, order)
    clerk.wait(work_id, "sent")
    phases = list(dict.fromkeys(entry["phase"] for entry in clerk.timeline(work_id)))
    assert phases == ["validated", "waiting_for_approval", "approved", "sent"]
    assert clerk.start("orders", order)["workId"] == work_id
    assert refused(clerk.start, "orders", order | {"quantity": 3}).status == 409
    assert refused(clerk.start, "orders", order | {"quantity": 0}).status == 422
    assert [event["type"] for event in sandbox.log("order", number=order["number"])] == ["order.approved"]


def test_a_lost_reply_stops_at_a_person(sandbox, clerk, approver, operator, order):
    sandbox.fault("drop", path="^/orders")
    status = clerk.wait(approve(clerk, approver, order), "attention")
    assert status["attention"]["kind"] == "NeedsReconciliation"
    operator.resolve(status["attention"]["id"], "happened", "The warehouse has it.", "W-1")
    clerk.wait(status["workId"], "sent")
    assert len(sandbox.log("order", number=order["number"])) == 1


def test_the_whole_workflow_is_under_64_lines():
    assert sum(len((ROOT / top / "orders.py").read_text().splitlines()) for top in ("orchestrators", "activities")) < 64
