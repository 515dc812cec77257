"""Work that release 0.2.0 left in every phase of every scenario goes on, and what it finished still refuses duplicates.

`ledger-0.2.0.json.xz` holds the rows, the blobs and the sandbox's state at the moment when that release was killed.
"""

import json
import lzma
import re
import time
from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from azure.storage.blob import ContainerClient

from onceward.ledger import table
from onceward.local.stack import Host, Stack
from scenarios.incidents.local import policy
from tests.e2e.conftest import BASE
from tests.e2e.records import rows_of
from tests.support import ALL_ROLES, at_once, refused

APPS = ["collecting", "proposing", "in-review", "acting", "in-doubt", "verifying", "verified", "revised"]
# With the usual timeouts: all this work wakes at once on a cold worker, where a healthy call can outlast a short one.
SETTINGS = {name: value for name, value in BASE.items() if not name.endswith("_TIMEOUT")} | {
    "ONCEWARD_INCIDENTS_POLICY": policy(APPS),
    "ONCEWARD_BILLING_GRACE": "P7D",
    "ONCEWARD_BILLING_RETRY_AFTER": "P2D",
}


def invoice(**fields):
    return {"supplier": "Acme Ltd", "issued": "2026-12-01", "currency": "EUR", "payable": "120.00"} | fields


def as_if_ten_minutes_old(text):
    """Moves every time in it, so that no deadline depends on the day of the test."""
    stored = json.loads(text)
    seconds = int(time.time() - stored["at"]) - 600
    for row in stored["rows"]:  # a time may lie across two properties
        pieces = sorted(name for name in row if name.startswith("Json"))
        row["text"] = "".join(row.pop(name) for name in pieces)
        newest_first = re.match(r"list\|\w+\|[23]", row["RowKey"])
        step = -1000 * seconds if newest_first else 1000 * seconds
        row["RowKey"] = re.sub(
            r"(?<=\|)\d{14}(?=\|)", lambda found, step=step: f"{int(found[0]) + step:014}", row["RowKey"]
        )

    def later(found):
        return (datetime.fromisoformat(found[0]) + timedelta(seconds=seconds)).isoformat()

    text = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", later, json.dumps(stored))
    return json.loads(re.sub(r"(?<= )1[78]\d{8}(?=\.\d)", lambda found: str(int(found[0]) + seconds), text))


@pytest.fixture(scope="module")
def stored():
    return as_if_ten_minutes_old(lzma.decompress(Path(__file__).with_name("ledger-0.2.0.json.xz").read_bytes()))


@pytest.fixture(scope="module")
def stack(host, stored, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    (folder / "sandbox").mkdir()
    (folder / "sandbox/world.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in stored["sandbox"]))
    with Stack(folder, Host.NONE, overrides=SETTINGS) as stack:
        connection = stack.settings()["AzureWebJobsStorage"]
        with rows_of(stack) as rows, ContainerClient.from_connection_string(connection, "onceward") as blobs:
            rows.create_table()
            blobs.create_container()
            for row in stored["rows"]:
                rows.create_entity(table.row(row["PartitionKey"], row["RowKey"], row["text"]))
            for name, content in stored["blobs"].items():
                blobs.upload_blob(name, content)
        stack.sandbox.turn(xero_calls_per_minute=0)
        stack.host = host
        stack.start_host()
        yield stack


class People:
    def __init__(self, stack):
        self.sandbox = stack.sandbox
        self.clerk, self.approver = (stack.client(name, *ALL_ROLES) for name in ("clerk", "approver"))

    def approve(self, work_id):
        self.approver.decide(self.clerk.wait(work_id, "waiting")["approval"])

    def resolve(self, resolution, reference, work_id):
        self.approver.resolve(
            self.clerk.wait(work_id, "attention")["attention"]["id"], resolution, "I looked.", reference
        )

    def pay(self, work_id):
        intent = self.clerk.status(work_id)["details"]["cycles"][0]["attempts"][-1]["intent"]
        self.sandbox.call("POST", f"stripe/{intent}/succeed")

    def change_card(self, work_id):
        self.clerk.call("PUT", f"subscriptions/{work_id}/payment-method", json={"paymentMethod": "pm_card_visa"})


def test_work_in_flight_goes_on_to_its_end(stack, stored):
    people = People(stack)
    assert (
        refused(people.clerk.decide, people.clerk.status(stored["work"]["invoice corrected"])["approval"]).status == 403
    )
    helped = {
        **dict.fromkeys(["invoice in review", "invoice corrected", "order validated", "order waiting"], people.approve),
        **{f"incident {app}": people.approve for app in ("collecting", "proposing", "in-review", "revised")},
        **dict.fromkeys(["order in-doubt", "incident in-doubt"], partial(people.resolve, "happened", "by hand")),
        **dict.fromkeys(["subscription retrying", "subscription past due"], people.change_card),
        "invoice refused": partial(people.resolve, "retry", None),
        "invoice request lost": partial(people.resolve, "did_not_happen", None),
        "subscription pending": people.pay,
    }
    ends = {"invoice": "posted", "batch": "processed", "order": "sent", "subscription": "completed", "tenant": "active"}
    ends |= {"incident": "verified", "article": "in_sync", "reindex": "reconciled"}
    ends |= {f"tenant {name}": "cleaned_up" for name in ("cleaned-up", "draining", "deleting")}
    ends |= {name: name.split()[1] for name in ("invoice rejected", "tenant watching")}
    ends |= {name: name.split()[1] for name in ("subscription cancelled", "subscription scheduled")}

    def follow(name, work_id):
        if name in helped:
            helped[name](work_id)
        return people.clerk.wait(work_id, ends.get(name) or ends[name.split()[0]], seconds=120)["attention"]

    posting = stored["work"]["batch posting"]
    assert not any(at_once(*(partial(follow, *work) for work in stored["work"].items() if work[1] != posting)))
    people.clerk.hint(posting)  # by now it looks only every five minutes
    assert not follow("batch posting", posting)

    (lookalike,) = people.clerk.items("work", key="admitting-55")  # the one row that was still to be admitted
    assert "may repeat Acme Ltd admitting-" in lookalike["approval"]["reasons"][0]
    people.approve(lookalike["workId"])
    people.clerk.wait(lookalike["workId"], "posted")

    def recorded(event, field):
        return Counter(entry[field] for entry in stack.sandbox.log(event))

    bills = (
        "posted e-invoice corrected processed-1 processed-2 in-review refused queued queued-approved queued-1 queued-2"
    )
    bills += " reply-lost request-lost grown admitting-0 admitting-1 admitting-55 admitting-56"
    assert recorded("xero.bill", "number") == Counter(bills.split())
    assert recorded("order", "number") == Counter(["sent", "waiting", "validated", "approved-1", "in-doubt"])
    customers = ["past_due", "completed", "retrying", "no_intent", "charged", "pending"]
    assert recorded("stripe.charge", "customer") == Counter(f"cus_{name}" for name in customers)
    assert recorded("activation", "tenant") == Counter(["active", "claiming", "deploying", "verifying", "activating"])
    assert recorded("tool", "app") == Counter(APPS)
    assert not [key for key in stack.sandbox.state("arm") if re.search("cleaned-up|draining|deleting|watching", key)]


def test_finished_work_still_refuses_its_duplicates(stack, stored):
    clerk, work = People(stack).clerk, stored["work"]
    repeats = {
        "invoice posted": partial(clerk.start, "invoices", invoice(number="posted")),
        "invoice rejected": partial(clerk.start, "invoices", invoice(number="rejected", payable="9000.00")),
        "invoice from XML": partial(clerk.start, "invoices", content=stored["e-invoice"]),
        "order sent": partial(clerk.start, "orders", {"number": "sent", "item": "Desk", "quantity": 1}),
        "tenant active": partial(clerk.start, "tenants", {"name": "active", "region": "westeurope"}),
    }
    for name, repeat in repeats.items():
        answers = [repeat(key=name), repeat()]
        assert [(answer["workId"], answer["state"]) for answer in answers] == [(work[name], "done")] * 2
    assert refused(clerk.start, "invoices", invoice(number="posted", payable="1.00")).status == 409
    assert refused(clerk.start, "orders", {"number": "new", "item": "Desk", "quantity": 1}, "order sent").status == 409
    assert len(stack.sandbox.log("xero.bill", number="posted")) == 1
