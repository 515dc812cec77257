import re

import httpx
import pytest

from tests.support import invoice, refused, unique

ANY_ID = "invoice-" + "0" * 32


def test_every_route_but_health_and_webhooks_needs_a_token(stack, clerk):
    paths = clerk.call("GET", "openapi.json")["paths"] | {"/api/openapi.json": ["get"], "/api/unknown": ["get"]}
    with httpx.Client(base_url=stack.url, trust_env=False) as anonymous:
        statuses = {
            (method, path): anonymous.request(method, re.sub(r"\{\w+\}", ANY_ID, path)).status_code
            for path, methods in paths.items()
            for method in methods
            if not path.startswith("/api/webhooks/")
        }
    assert statuses.pop(("get", "/api/health")) == 200
    assert len(statuses) > 8
    assert set(statuses.values()) == {401}


def test_roles_limit_reading_and_submitting(stack, clerk):
    work = clerk.start("invoices", invoice())
    outsider, reader = stack.client("outsider", "orders.read"), stack.client("reader", "invoices.read")
    assert refused(outsider.status, work["workId"]).status == 403
    assert work["workId"] not in [item["workId"] for item in outsider.items("work")]
    assert reader.status(work["workId"])["workId"] == work["workId"]
    assert refused(reader.start, "invoices", invoice()).status == 403
    assert refused(reader.hint, work["workId"]).status == 403


def test_errors_are_problem_documents_that_name_the_field(clerk):
    reply = clerk.http.post("invoices", json=invoice(payable="19.999"), headers={"Idempotency-Key": unique()})
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert reply.json()["errors"][0]["column"] == "payable"
    assert "Idempotency-Key" in refused(clerk.call, "POST", "invoices", json=invoice()).problem["detail"]
    assert refused(clerk.status, ANY_ID).status == 404
    assert refused(clerk.call, "POST", f"approvals/{ANY_ID}.1/decision", content=b"x" * 2**21).status == 413


def test_a_list_is_paged_without_gaps_or_repeats(clerk):
    made = {clerk.start("invoices", invoice(payable="9000.00"))["workId"] for _ in range(7)}
    listed = [item["workId"] for item in clerk.items("work", state="waiting", limit=3)]
    assert made <= set(listed)
    assert len(listed) == len(set(listed))


def test_a_timeline_can_be_resumed(clerk):
    work_id = clerk.wait(clerk.start("invoices", invoice())["workId"], "done")["workId"]
    whole = clerk.timeline(work_id)
    assert [entry["event"] for entry in whole] == ["admitted", "phase", "drafting", "sending", "sent", "phase"]
    assert clerk.call("GET", f"work/{work_id}/timeline", params={"after": 2}) == {
        "entries": whole[2:],
        "after": 6,
        "done": True,
    }


@pytest.mark.settings(xero_client_secret="")
def test_a_scenario_without_its_provider_answers_503_naming_the_setting(clerk):
    refusal = refused(clerk.start, "invoices", invoice())
    assert refusal.status == 503
    assert "ONCEWARD_XERO_CLIENT_SECRET" in refusal.problem["detail"]
    assert "invoices" not in clerk.call("GET", "health")["scenarios"]
