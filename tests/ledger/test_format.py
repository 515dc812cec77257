"""Records as a release stored them must open, whole, in every later one."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from function_app import app
from onceward.mounting import mounted

KINDS = mounted[app].workflows
STORED = [json.loads(line) for line in Path(__file__).with_name("format-1.jsonl").read_text().splitlines()]


def holds(newer, older):
    if isinstance(older, dict):
        return all(holds(newer[key], value) for key, value in older.items())
    if isinstance(older, list):
        return all(holds(*pair) for pair in zip(newer, older, strict=True))
    return newer == older


@pytest.mark.parametrize("kind", KINDS)
def test_records_of_format_1_open_whole(kind):
    records = [record for record in STORED if record["id"].startswith(f"{kind}-")]
    assert records
    for record in records:
        assert holds(KINDS[kind].record.model_validate_json(json.dumps(record)).model_dump(mode="json"), record)


def test_a_later_format_is_refused():
    with pytest.raises(ValidationError):
        KINDS[STORED[0]["id"].partition("-")[0]].record.model_validate(STORED[0] | {"format": 2})
