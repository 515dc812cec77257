"""The drill can fail: it catches each of these deliberately broken apps."""

import json
import re
import shlex

import pytest

from tests.services.variants import VARIANTS
from tests.support import onceward, patched_app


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
