"""Backlogs under the providers' real limits, with the default settings."""

import logging
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import sides
from benchmarks.races import Bills
from onceward.domain.base import Json
from onceward.local.apps import BUNDLED
from onceward.local.stack import Host, Stack
from onceward.testing.apps import load
from onceward.testing.stack import VirtualStack

COUNT = 10_000


def xero() -> Json:
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), Host.EMBEDDED) as stack:
        clerk, bills, rows = stack.client("clerk", "invoices.submit"), Bills(stack), sides.invoices(COUNT)
        started, batch = time.time(), clerk.start("invoices", content=sides.as_csv(rows))["workId"]
        waits = []
        for urgent in sides.invoices(5):
            time.sleep(20)
            sent, _ = time.time(), clerk.start("invoices", urgent)
            waits.append(bills.last([urgent]) - sent)
        expected = datetime.fromisoformat(clerk.status(batch)["details"]["expectedEnd"]).timestamp()
        ended = bills.last(rows, 3600)
        calls, throttled = stack.sandbox.state("xero_calls")["count"], len(stack.sandbox.log("xero.throttled"))
    return {
        "minutes": (ended - started) / 60,
        "expectedMinutes": (expected - started) / 60,
        "calls": calls,
        "throttled": throttled,
        "longestWaitOfASingle": max(waits),
        "target": "within 15 minutes and 800 calls, with no 429; a single invoice within 10 s",
        "met": ended - started <= 900 and calls <= 800 and not throttled and max(waits) <= 10,
    }


def stripe() -> Json:
    """In virtual time, so that they can all fall due at one midnight."""
    app = load(BUNDLED)
    logging.getLogger("onceward").setLevel(logging.WARNING)
    with VirtualStack(app.workflows, app.kits, only_the_sweeper=True) as stack:
        clerk, tomorrow = stack.client("clerk", "subscriptions.submit"), datetime.now(UTC).date() + timedelta(days=1)
        plan = {"amount": "9.00", "currency": "EUR", "interval": "month", "paymentMethod": "pm_card_visa"}
        for number in range(COUNT):
            clerk.start("subscriptions", plan | {"customer": f"cus_{number}", "anchor": str(tomorrow)})
        stack.pass_time(timedelta(days=1).total_seconds())
        charges, throttled = stack.sandbox.log("stripe.charge"), len(stack.sandbox.log("stripe.throttled"))
        replaced = sum(not name.endswith("-1") for name in stack.host.hub.instances if name.startswith("subscription"))
    customers = len({charge["customer"] for charge in charges})
    return {
        "charges": len(charges),
        "customers": customers,
        "minutes": (charges[-1]["at"] - charges[0]["at"]) / 60,
        "throttled": throttled,
        "runsReplaced": replaced,
        "target": "all charged once, with no 429 and no run replaced",
        "met": len(charges) == customers == COUNT and not (throttled or replaced),
    }
