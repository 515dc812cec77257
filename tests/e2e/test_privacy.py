"""Marker text goes into every input, and must turn up in no history and no log."""

from datetime import UTC, datetime

from onceward.local.sandbox.receiver import SECRET
from onceward.local.waiting import until
from scenarios.articles.local.cms import notice
from tests.support import APPS, as_csv, history, invoice, unique


def test_no_content_or_secret_reaches_a_history_or_a_log(stack, sandbox, clerk, operator):
    marker = unique("mk")
    approver = stack.client(marker, "invoices.approve", "incidents.approve", "orders.approve")
    sandbox.turn(log_lines=[marker], xero_accounts=[])
    article = {"id": marker, "generation": 1, "revision": 1, "content": {"title": marker}}
    sandbox.call("POST", "articles", json=[article])
    clerk.http.post("webhooks/cms", **notice(article))
    plan = {"amount": "1", "currency": "EUR", "interval": "year", "anchor": str(datetime.now(UTC).date()), "cycles": 1}
    reviewed = [
        clerk.start("invoices", invoice(supplier=marker, number=marker, description=marker), marker),
        clerk.start("incidents", {"name": marker, "app": APPS[-2], "description": marker}),
        clerk.start("orders", {"number": marker, "item": marker, "quantity": 1}),
    ]
    others = [
        clerk.start(
            "invoices",
            files=[
                ("file", (marker, as_csv([invoice(number=marker, type="credit"), invoice(issued=marker, type="")])))
            ],
        ),
        clerk.start("tenants", {"name": marker, "region": marker}),
        clerk.start("subscriptions", plan | {"customer": f"cus_{marker}", "paymentMethod": f"pm_{marker}"}),
        operator.call("GET", f"articles/{marker}"),
    ]
    for work in reviewed:
        approver.decide(clerk.wait(work["workId"], "waiting")["approval"], "approve", marker)
    operator.resolve(clerk.wait(reviewed[0]["workId"], "attention")["attention"]["id"], "abandon", marker)
    for work in reviewed + others:
        clerk.wait(work["workId"], "done")
        events = repr(until(lambda work=work: history(stack, work["workId"]), "a history"))
        assert work["workId"] in events
        assert marker not in events
    assert marker in repr(clerk.status(reviewed[1]["workId"])["approval"])
    log = stack.log("host").read_text()
    assert marker not in log
    assert SECRET not in log + repr([clerk.status(work["workId"]) for work in reviewed + others])
    (line,) = (line for line in log.splitlines() if "action=sent" in line and reviewed[2]["workId"] in line)
    assert all(f" {field}=" in line for field in ("workId", "inputId", "phase", "version", "key", "recovery"))
