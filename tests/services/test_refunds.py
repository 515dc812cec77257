"""The example, as a user has it: on the built wheel, in a clean environment, away from the checkout."""

import json
import shutil
import sys
import time

import pytest

from onceward.local.stack import BRISK, Host, Stack
from tests.services.tools import CLEAN, environment, run, wheel
from tests.support import ROOT, unique

HOSTS = [
    "embedded",
    pytest.param("func", marks=pytest.mark.skipif(not shutil.which("func"), reason="func is not on PATH")),
]
SDKS = ("stripe", "openai", "opensearch", "azure-mgmt", "beautifulsoup", "defusedxml", "iso4217")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    return environment(folder / "venv", wheel(folder), "mypy", "-c", ROOT / "requirements-dev.txt")


@pytest.fixture
def app(tmp_path):
    return shutil.copytree(
        ROOT / "examples/refunds", tmp_path / "app", ignore=shutil.ignore_patterns("__pycache__", ".*")
    )


def events(stack, order):
    return [entry["event"] for entry in stack.sandbox.log(order=order)]


def test_the_workflow_is_at_most_60_lines():
    assert len((ROOT / "examples/refunds/refunds.py").read_text().splitlines()) <= 60


def test_it_passes_strict_mypy_which_follows_its_steps(programs, app):
    assert "Success" in run(programs / "mypy", "--strict", ".", cwd=app, env=CLEAN).stdout
    (app / "wrong.py").write_text("from refunds import pay\nreceipt: int = pay\n")
    assert "Effect[Payment]" in run(programs / "mypy", "--strict", "wrong.py", cwd=app, env=CLEAN, code=1).stdout


@pytest.mark.parametrize("host", HOSTS)
def test_it_pays_credits_and_reverses_through_faults(programs, app, host):
    verdicts = json.loads(run(programs / "onceward", "demo", "--json", "--host", host, cwd=app, env=CLEAN).stdout)
    assert verdicts == [{"name": "refunds", "ok": True, "duplicates": 0, "lost": 0}]


def test_it_holds_in_the_drill(programs, app):
    options = "--host", "embedded", "--chaos", "0", "--share", "0.3", "--json"
    assert json.loads(run(programs / "onceward", "drill", *options, cwd=app, env=CLEAN).stdout)["points"] > 10


@pytest.mark.skipif(not shutil.which("func"), reason="func is not on PATH")
def test_its_zip_has_no_scenarios_sdk_and_needs_two_approvers_above_1000(programs, app, tmp_path):
    run(programs / "onceward", "package", tmp_path / "app.zip", cwd=app, env=CLEAN)
    shutil.unpack_archive(tmp_path / "app.zip", deployed := tmp_path / "deployed")
    assert not [
        path for path in deployed.rglob("*") if {"local", "local.py", "scenarios"} & {*path.relative_to(deployed).parts}
    ]
    python = environment(tmp_path / "venv", "-r", deployed / "requirements.txt") / "python"
    installed = run(sys.executable, "-m", "pip", "--python", python, "freeze", env=CLEAN).stdout.lower()
    assert "azure-functions" in installed
    assert not [sdk for sdk in SDKS if sdk in installed]
    only_these = {"languageWorkers:python:defaultExecutablePath": str(python), "PYTHONPATH": ""}
    with Stack(tmp_path / "data", Host.FUNC, overrides=only_these, app=deployed, kits_from=app) as stack:
        clerk, order = stack.client("clerk", "refunds.submit"), unique()
        first, second = (stack.client(name, "refunds.approve") for name in ("first", "second"))
        work_id = clerk.start("refunds", {"order": order, "amount": "1000.01"})["workId"]
        approval = clerk.wait(work_id, "waiting")["approval"]
        for _ in range(2):
            first.decide(approval)
        time.sleep(2)
        assert not events(stack, order)
        second.decide(approval)
        clerk.wait(work_id, "refunded")
        assert events(stack, order) == ["payment", "credit"]
        assert clerk.http.get("hello").text == "Hello."


@pytest.mark.parametrize("host", HOSTS)
def test_a_credit_whose_reply_is_lost_is_not_reversed_at_the_deadline(app, tmp_path, host):
    source = (app / "refunds.py").read_text()
    (app / "refunds.py").write_text(source.replace("deadline=timedelta(days=7)", "deadline=timedelta(seconds=15)"))
    with Stack(tmp_path / "data", Host(host), overrides=BRISK, app=app, kits_from=app) as stack:
        clerk, boss = (
            stack.client("clerk", "refunds.submit"),
            stack.client("boss", "refunds.approve", "refunds.operate"),
        )
        lost, down, ids = unique(), unique(), {}
        stack.sandbox.fault("drop", path="/credits", contains=[lost])
        stack.sandbox.fault("answer", when="before", status=429, path="/credits", contains=[down], times=1000)
        for order in (lost, down):
            ids[order] = clerk.start("refunds", {"order": order, "amount": "5"})["workId"]
            boss.decide(clerk.wait(ids[order], "waiting")["approval"])
        assert clerk.wait(ids[down], "done")["phase"] == "reversed"
        assert events(stack, down) == ["payment", "reversal"]
        assert "timed_out" in [entry["event"] for entry in clerk.timeline(ids[lost])]
        item = clerk.wait(ids[lost], "attention")["attention"]
        assert item["reason"] == "outcome_unknown"
        boss.resolve(item["id"], "happened", "The shop shows it.", "C-1")
        assert clerk.wait(ids[lost], "done")["phase"] == "refunded"
        assert events(stack, lost) == ["payment", "credit"]
