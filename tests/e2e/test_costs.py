"""Counts that don't depend on the machine. The sweeper is off, so that only the request in hand is counted."""

import subprocess
import sys

import pytest

from benchmarks.counts import engine_actions, storage_cost
from onceward.local.waiting import until
from tests.support import ROOT, as_csv, history, invoice

YEARLY = "0 0 0 29 2 *"
pytestmark = pytest.mark.settings(sweep_schedule=YEARLY, housekeeping_schedule=YEARLY)


def test_a_straight_through_invoice_costs_five_actions_and_eight_round_trips(stack, sandbox, clerk):
    def post():
        item, last = invoice(), sandbox.fault("count", path=r"\$batch", contains=['\\"posted\\"'])
        work_id = clerk.start("invoices", item)["workId"]
        last.wait()
        return work_id

    post()
    assert storage_cost(sandbox, post)["requests"] == 8
    work_id = post()
    if stack.host == "embedded":  # the extension writes an entity call into a history in its own way
        events = until(
            lambda: "executionCompleted" in repr(found := history(stack, work_id)) and found, "the run to end"
        )
        assert engine_actions(events) == 5


def test_an_invoice_in_a_batch_costs_a_fraction_of_a_request_and_of_an_action(stack, sandbox, clerk):
    def post():
        ended = sandbox.fault("count", path=r"\$batch", contains=['\\"processed\\"'])
        ids.append(clerk.start("invoices", content=as_csv([invoice() for _ in range(200)]))["workId"])
        ended.wait()

    ids = []
    assert storage_cost(sandbox, post)["requests"] <= 200 * 0.5
    assert clerk.status(ids[0])["details"]["counts"] == {"posted": 200}
    if stack.host == "embedded":
        assert engine_actions(history(stack, ids[0])) <= 200 * 0.2


def test_reads_cost_the_same_with_ten_times_the_finished_work(stack, sandbox, clerk):
    def finish(count):
        rows = [invoice(payable="0.00") for _ in range(count)]
        return clerk.wait(clerk.start("invoices", content=as_csv(rows))["workId"], "done")["workId"]

    def costs():
        paths = [
            "work?limit=5",
            "approvals",
            "attention",
            f"work/{batch}",
            "console",
            "console/work",
            f"console/work/{batch}",
        ]
        return {
            path: storage_cost(sandbox, lambda path=path: clerk.http.get(path).raise_for_status()) for path in paths
        }

    batch = finish(170)  # enough to fill a page from each shard
    before = costs()
    finish(1530)
    assert costs() == before


def test_importing_the_app_loads_no_providers_sdk():
    script = "import sys, function_app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "orchestrators.invoices" in loaded
    assert not [
        name
        for name in loaded
        if name.startswith(
            ("stripe", "openai", "opensearchpy", "azure.mgmt", "azure.identity", "azure.storage.blob", "fastapi")
        )
    ]
