"""The simulation can fail: given only a scenario's name, it finds each of these faults."""

import json
import os
import re
import shlex

import pytest

from tests.services.variants import VARIANTS
from tests.support import ROOT, onceward, patched_app

SCENARIOS = {
    "orders": ["order"],
    "subscriptions": ["paid"],
    "invoices": ["rejected", "invoice"],
    "articles": ["article"],
    "tenants": ["clean-up", "tenant", "cancelled"],
    "incidents": ["incident"],
}
FIXES_TAKEN_OUT = {
    "the late repeat": (
        (
            "scenarios/invoices/books/xero_documents.py",
            '{"Status": "DRAFT", "LineItems"',
            '{"Status": "AUTHORISED", "LineItems"',
        ),
        ("invoices", "duplicates"),
    ),
    "the skipped last lookup": (
        (
            "onceward/domain/journal.py",
            "if self.must_look(effect) and not recovery",
            "if self.must_look(effect) and not (effect.overruled and isinstance(finding, Unknown)) and not recovery",
        ),
        ("looked_up", "duplicates"),
    ),
    "the endless 429": (
        (
            "onceward/domain/recovery.py",
            "if self.now + (pause or timedelta(0)) <",
            "if pause is not None or self.now <",
        ),
        ("orders", "stuck"),
    ),
    "the old card": (
        ("scenarios/subscriptions/payments.py", "is not None or _card_was_replaced(work) or", "is not None or"),
        ("subscriptions", "unauthorised"),
    ),
    "the tenant's stale budget": (
        (
            "scenarios/tenants/onboarding.py",
            "    _give_back_idle_time(attempt, now, poll, was_an_outage=not answered and work.phase in PROVISIONING)\n"
            "    if attempt.deadline is None or now < work.budget_end(attempt.deadline - budget, budget):",
            "    if attempt.deadline is None or now < attempt.deadline:",
        ),
        ("tenants", "lost"),
    ),
}
BROKEN = FIXES_TAKEN_OUT | {
    name: (patch, (next(scenario for scenario, stories in SCENARIOS.items() if story in stories), finding))
    for name, (patch, (story, _, finding)) in VARIANTS.items()
}


def failure(app, *options, **more):
    (found,) = json.loads(onceward("simulate", *options, "--jobs", 1, "--json", cwd=app, code=4, **more))["failures"]
    return found


@pytest.mark.parametrize("variant", BROKEN)
def test_a_broken_app_is_caught(variant, tmp_path):
    patch, (scenario, finding) = BROKEN[variant]
    other_app = [] if scenario in SCENARIOS else ["--app", ROOT / "tests/virtual/declared"]
    found = failure(patched_app(tmp_path, *patch), "--scenario", scenario, "--schedules", 3000, *other_app)
    assert finding in found["findings"]


def test_a_failure_is_shrunk_and_repeats_exactly_from_the_command_that_it_prints(tmp_path):
    app = patched_app(tmp_path, *FIXES_TAKEN_OUT["the late repeat"][0])
    printed = onceward("simulate", "--scenario", "invoices", "--jobs", 2, cwd=app, code=4, stream="stderr")
    again = shlex.split(re.search(r"^  onceward simulate (.*)$", printed, re.MULTILINE)[1])
    first, second = (failure(app, *again, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
    assert "\n".join(first["timeline"]) in printed
    assert len([line for line in first["timeline"] if "FAULT" in line and "it arrives" not in line]) <= 2


@pytest.mark.parametrize("app", ["tests/virtual/declared", "tests/e2e/own_app"])
def test_all_that_an_author_can_say_keeps_the_promise(app):
    assert json.loads(onceward("simulate", "--schedules", 400, "--json", cwd=ROOT / app))["schedules"] == 400


def test_the_refund_example_keeps_the_promise():
    report = json.loads(onceward("simulate", "--schedules", 300, "--json", cwd=ROOT / "examples/refunds"))
    assert set(report["subjects"]) == {"refunded", "reversed", "refund as declared"}
    assert report["faults"] > 2 * report["schedules"] == 600
