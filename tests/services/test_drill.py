"""The drill can fail: it catches each of these deliberately broken apps."""

import json
import re
import shlex

import pytest

from tests.support import onceward, patched_app

VARIANTS = {
    "no watermark": (
        (
            "onceward/domain/journal.py",
            "effect.watermark, effect.lease = Watermark.SENDING,",
            "_, effect.lease = None,",
        ),
        ("order", "reply lost", "duplicates"),
    ),
    "a timeout taken as a decline": (
        (
            "scenarios/subscriptions/stripe.py",
            "        answer = await self._ask(call)\n",
            "        try:\n            answer = await self._ask(call)\n        except Unanswered:\n"
            "            return Sent(Intent(id=request['id'], state=Payment.DECLINED, closed=True).as_json())\n",
        ),
        ("paid", "reply lost", "unauthorised"),
    ),
    "an event taken as approval": (
        (
            "onceward/domain/approvals.py",
            "    work.resume_at(approval.deadline)\n    return None",
            "    nobody = work.requester.model_copy(update={'id': 'an event'})\n"
            "    return _close(work, approval, Decision(outcome=Outcome.APPROVED, at=now, by=nobody))",
        ),
        ("rejected", "reply lost", "unauthorised"),
    ),
    "no watch for a stray draft": (
        ("onceward/domain/journal.py", "        work.loose_drafts += 1\n", ""),
        ("invoice", "delivered late", "lost"),
    ),
    "no fence": (
        ("scenarios/articles/opensearch.py", "document_id(snapshot.id), **fence}", "document_id(snapshot.id)}"),
        ("article", "delivered late", "duplicates"),
    ),
    "clean-up without draining": (
        ("scenarios/tenants/cleanup.py", "if aftermath.unsettled:", "if False:"),
        ("clean-up", "reply lost", "unauthorised"),
    ),
    "deployments that never expire": (
        ("scenarios/tenants/arm_templates.py", '"minValue": 0, ', ""),
        ("tenant", "delivered late", "duplicates"),
    ),
    "no watch for a stray claim": (
        ("scenarios/tenants/cleanup.py", "conclude(bool(work.data.stray_claims))", "conclude(False)"),
        ("cancelled", "delivered late", "lost"),
    ),
    "a lookup that finds nothing": (
        ("scenarios/incidents/container_apps.py", "        if done:\n", "        if False:\n"),
        ("incident", "reply lost", "needlessStops"),
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_broken_variant_is_caught(variant, tmp_path):
    patch, (story, fault, finding) = VARIANTS[variant]
    narrowed = ["--write", 0] if story == "clean-up" else []
    options = [
        "--scenario",
        story,
        "--fault",
        fault,
        *narrowed,
        "--app",
        patched_app(tmp_path, *patch),
        "--host",
        "embedded",
    ]
    assert json.loads(onceward("drill", *options, "--json", code=4))[finding] > 0


OWN_STORY = """
from onceward.kit import Story

def order_a_lamp(actor):
    work_id = actor.start("orders", {"number": actor.tag, "item": "Lamp", "quantity": 2})
    actor.decide(work_id)
    actor.wait(work_id)

def effect(entry):
    return "event" if entry["event"] == "order" else None

STORIES = [Story("my lamp", "orders", order_a_lamp, lambda _: ["event"], effect, may_stop=True)]
"""


def repeats(*options):
    """The options of each command that a failed drill prints."""
    printed = onceward("drill", *options, "--host", "embedded", code=4, stream="stderr")
    return [shlex.split(words) for words in re.findall(r"^  python3 run.py drill (.*)$", printed, re.MULTILINE)]


def test_a_failure_in_a_story_of_ones_own_prints_the_command_that_repeats_it(tmp_path):
    (stories := tmp_path / "my stories.py").write_text(OWN_STORY)
    app = patched_app(tmp_path / "app", *VARIANTS["no watermark"][0])
    commands = repeats("--stories", stories, "--app", app, "--fault", "reply lost")
    (again,) = (words for words in commands if "POST orders #1" in words)
    totals = json.loads(onceward("drill", *again, "--json", code=4))
    assert totals["points"] == 1
    assert totals["duplicates"] > 0


def test_a_fault_that_only_a_second_one_brings_out_is_caught_and_can_be_repeated(tmp_path):
    skips_a_failed_lookup = "if not isinstance(finding, Absent | Untraceable):\n            return False"
    app = patched_app(
        tmp_path, "onceward/domain/recovery.py", skips_a_failed_lookup, skips_a_failed_lookup.replace("False", "True")
    )
    point = ["--scenario", "incident", "--fault", "reply lost", "--write", "PATCH arm #1"]
    assert not json.loads(onceward("drill", *point, "--app", app, "--host", "embedded", "--json"))["duplicates"]
    assert [*point, "--second", "503 +0"] == repeats(*point, "--second", "503 +0", "--app", app)[0][:8]


def test_the_command_for_a_failure_in_chaos_has_the_same_mix(tmp_path):
    app = patched_app(tmp_path, *VARIANTS["an event taken as approval"][0])
    mix = ["--fault", "chaos", "--chaos", "3", "--scenario", "rejected"]
    assert [*mix, "--host", "embedded", "--seed", "7", "--app", str(app)] in repeats(*mix, "--seed", 7, "--app", app)


def test_a_file_without_stories_is_refused(tmp_path):
    (stories := tmp_path / "stories.py").write_text("stories = []")
    assert "STORIES" in onceward("drill", "--stories", stories, code=2, stream="stderr")
