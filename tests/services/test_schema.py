import json
import sys
from pathlib import Path

from tests.services.tools import run
from tests.support import ALL_ROLES


def test_schemathesis_finds_no_server_error(stack, clerk, tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(clerk.call("GET", "openapi.json")))
    header = f"Authorization: Bearer {stack.sandbox.token('fuzzer', ALL_ROLES)}"
    options = ["--url", stack.url, "-H", header, "--checks", "not_a_server_error", "--max-examples", 25, "--seed", 1]
    done = run(
        Path(sys.executable).with_name("schemathesis"),
        "run",
        "openapi.json",
        *options,
        "--phases",
        "examples,coverage,fuzzing",
        cwd=tmp_path,
    )
    assert "passed" in done.stdout
