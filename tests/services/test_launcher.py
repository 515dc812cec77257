"""The commands that a user types, as real processes."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from onceward.local.waiting import until
from tests.support import ROOT, SCENARIOS, invoice, onceward

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@contextmanager
def up(host, data, stop=signal.SIGTERM):
    log = data.with_suffix(".out")
    with log.open("w") as output:
        command = [sys.executable, "-m", "onceward", "up", "--host", host, "--data", data, "--port", "27071"]
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=ROOT)
    try:
        until(lambda: "Ready." in log.read_text() or process.poll() is not None, "the stack")
        assert process.poll() is None, log.read_text()
        children = psutil.Process(process.pid).children(recursive=True)
        yield log.read_text()
    finally:
        process.send_signal(stop)
        assert process.wait(90) == 0
    until(lambda: not any(c.is_running() and c.status() != "zombie" for c in children), "every child to end", 5)


def test_two_stacks_run_at_once_and_a_waiting_invoice_survives_a_restart(host, tmp_path):
    one, other, file = tmp_path / "one", tmp_path / "other", tmp_path / "invoice.json"
    file.write_text(json.dumps(invoice(payable="9000.00")))
    with up(host, one, signal.SIGINT) as first, up("embedded", other) as second:
        assert ("embedded" if host == "embedded" else "func") in first
        assert "is in use" in second
        curl = shlex.split(re.search(r"curl .*", second)[0])
        assert json.loads(subprocess.check_output([*curl, "-s", "--noproxy", "*"]))["phase"] == "approved"
        work_id = json.loads(onceward("invoices", "submit", file, "--data", one, "--json"))["workId"]
        onceward("status", work_id, "--data", other, code=1)
        assert onceward("token", "someone", "invoices.read", "--data", one).count(".") == 2
    with up(host, one):
        onceward("status", work_id, "--watch", "--data", one, code=5)
        onceward("approve", work_id, "--yes", "--data", one)
        assert json.loads(onceward("status", work_id, "--watch", "--data", one, "--json"))["phase"] == "posted"


def test_the_demo_ends_with_nothing_duplicated_or_lost(host):
    verdicts = json.loads(
        onceward(
            "demo", "--json", "--host", host, env=os.environ | {"ONCEWARD_XERO_CLIENT_SECRET": "for another system"}
        )
    )
    assert tuple(verdict["name"] for verdict in verdicts) == SCENARIOS
    assert all(verdict == {"name": verdict["name"], "ok": True, "duplicates": 0, "lost": 0} for verdict in verdicts)


def test_check_needs_no_stack_and_reports_bad_rows():
    listed = json.loads(onceward("invoices", "check", ROOT / "tests/samples/invoices.csv", "--json", code=1))
    assert [row["payable"] for row in listed] == ["1250.00", "89.90", "18400.00", "-40.00"]
    assert {"supplier", "number", "issued", "currency", "payable"} <= listed[0].keys()
