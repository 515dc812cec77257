"""The command line, the request file, doctor and telemetry."""

import json
import os
import re
import sys
import time
import uuid
from functools import partial

import httpx
import pytest

from onceward.local.waiting import until
from tests.support import APPS, ROOT, UBL, invoice, onceward, refused, unique


@pytest.fixture
def cli(stack):
    return lambda *words, **options: onceward(*words, "--data", stack.data, **options)


def test_doctor_checks_every_provider_and_causes_no_effect(cli, sandbox, clerk):
    before = len(sandbox.log())
    assert {check["result"] for check in json.loads(cli("doctor", "--json"))} == {"ok"}
    assert not [
        entry for entry in sandbox.log(after=before) if entry["event"].startswith(("xero", "stripe", "model", "tool"))
    ]
    sandbox.fault("answer", when="before", path="^/stripe/.*doctor", status=401)
    (failed,) = (check for check in json.loads(cli("doctor", "--json", code=4)) if check["result"] != "ok")
    assert failed == {
        "name": "subscriptions: Stripe",
        "result": "failed",
        "detail": "HTTP 401: the credentials were not accepted.",
    }
    assert refused(clerk.call, "GET", "doctor").status == 403
    health = until(lambda: (found := clerk.call("GET", "health"))["sweeperAgeSeconds"] is not None and found, "a sweep")
    assert (health["storage"], len(health["scenarios"])) == (True, 6)


def test_the_verbs_for_suppliers_sources_and_a_second_review(cli, clerk, approver, tmp_path):
    content = UBL.replace("Fabrikam SA", name := unique("Supplier ")).replace("FR111", "FR222").encode()
    work = clerk.start("invoices", content=content)
    cli("invoices", "source", work["workId"], tmp_path / "source.xml")
    assert (tmp_path / "source.xml").read_bytes() == content
    approver.decide(work["approval"], "reject", "By mistake.")
    clerk.wait(work["workId"], "rejected")
    assert "--option add_supplier" in cli("invoices", "review", work["workId"])
    cli("approve", work["workId"], "--yes", "--option", "add_supplier")
    clerk.wait(work["workId"], "posted")
    clerk.wait(json.loads(cli("invoices", "supplier", name, "--block", "--json"))["workId"], "saved")
    assert re.search(f"{name} +FR22211111111 +blocked", cli("invoices", "suppliers"))


@pytest.mark.long
def test_each_scenario_starts_from_the_command_line_and_exit_codes_say_how_it_ended(cli, sandbox):
    def start(*words, code):
        return json.loads(cli("start", *words, "--watch", "--json", code=code))

    assert start("tenant", unique("t"), "--region", "westeurope", code=0)["phase"] == "active"
    assert start("subscription", "cus_1", "pm_card_visa", "5", "EUR", "--cycles", 1, code=0)["phase"] == "completed"
    assert start("reconciliation", code=0)["phase"] == "reconciled"
    incident = start("incident", "Latency", APPS[-3], code=5)["workId"]
    assert "Rejected" in cli("reject", incident, "--reason", "No need.", input="y\n")
    assert "done: rejected" in cli("status", incident, "--watch", code=4)
    order = start("order", number := unique(), "Desk", 2, code=5)["workId"]
    assert order in cli("list", "--key", number)
    cli("event", order)
    cli("approve", order, "--fingerprint", "0" * 64, code=1)
    sandbox.fault("drop", path="^/orders")
    cli("approve", order, "--yes")
    assert "NeedsReconciliation" in cli("status", order, "--watch", code=5)
    cli("resolve", order, "happened", "--reason", "They have it.", "--reference", "W-1")
    assert json.loads(cli("status", order, "--watch", "--json"))["phase"] == "sent"


@pytest.mark.skipif(sys.platform == "win32", reason="stands a shell script in for az")
def test_the_command_line_can_use_the_azure_sign_in(stack, sandbox, tmp_path):
    answer = {"accessToken": sandbox.token("reader", ["orders.read"]), "expires_on": int(time.time()) + 600}
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(answer)}'\n")
    (tmp_path / "az").chmod(0o755)
    remote = partial(
        onceward, "list", "--url", stack.url, "--scope", "api://x/.default", env=os.environ | {"PATH": str(tmp_path)}
    )
    assert isinstance(json.loads(remote("--scenario", "orders", "--json")), list)
    remote("--scenario", "invoices", code=1)


def test_the_request_file_has_a_working_request_for_each_route(stack, sandbox, clerk):
    names, sent = {"host": stack.url, "sandbox": sandbox.url}, []

    def value(match):
        name, _, path = match[1].partition(".response.body.$.")
        found = names.get(name) or {"$guid": uuid.uuid4(), "$timestamp": int(time.time())}[name]
        for key in filter(None, path.split(".")):
            found = found[key]
        return str(found)

    def send(block, http):
        head, _, body = re.sub(r"\{\{([^{}]+)\}\}", value, block).strip().partition("\n\n")
        start, *headers = (line for line in head.splitlines()[1:] if not line.startswith("#"))
        reply = http.request(*start.split(), headers=[header.split(": ") for header in headers], content=body)
        settled = "@name status" not in block or reply.json()["attention"]
        return reply if reply.is_success and settled else None

    sandbox.turn(arm_hang=[r"vnet-t\d+$"])
    with httpx.Client(trust_env=False) as http:
        for block in (ROOT / "requests.http").read_text().split("###")[1:]:
            sandbox.turn(**{"arm_hang": None} if "/retry" in block else {})
            reply = until(partial(send, block, http), block, 30)
            sent.append(f"{reply.request.method} {reply.request.url.path}")
            if name := re.search(r"@name (\w+)", block):
                names[name[1]] = reply.json()
    paths = clerk.call("GET", "openapi.json")["paths"]
    routes = [
        f"{method.upper()} {re.sub(r'{\w+}', '[^/]+', path)}" for path, methods in paths.items() for method in methods
    ]
    assert not [route for route in routes if not any(re.fullmatch(route, request) for request in sent)]


def test_traces_and_metrics_reach_application_insights_without_content(stack, sandbox, clerk):
    connection = f"InstrumentationKey={uuid.uuid4()};IngestionEndpoint={sandbox.url}/insights"
    stack.restart_host(
        dict(stack.overrides)
        | {
            "APPLICATIONINSIGHTS_CONNECTION_STRING": connection,
            "OTEL_METRIC_EXPORT_INTERVAL": "500",
            "OTEL_BSP_SCHEDULE_DELAY": "500",
            "ONCEWARD_HOUSEKEEPING_SCHEDULE": "* * * * * *",
        }
    )
    item = invoice()
    sandbox.fault("drop", method="POST", path="/xero/api")
    work_id = clerk.start("invoices", item)["workId"]
    wanted = [
        work_id,
        "post_invoice",
        *(f"onceward.{name}" for name in ("recoveries", "outbox.lag", "approval.oldest", "attention.count")),
    ]
    until(lambda: all(word in repr(sandbox.log("insights")) for word in wanted), "every signal")
    assert item["number"] not in repr(sandbox.log("insights"))
