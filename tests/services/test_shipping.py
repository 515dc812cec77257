"""What users install and deploy, each in a clean environment."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

from onceward.local.stack import Host, Stack
from tests.services.tools import CLEAN, conda, environment, run, wheel
from tests.support import ROOT, invoice, onceward


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    path = tmp_path_factory.mktemp("package") / "app.zip"
    onceward("package", path)
    return path


def test_the_wheel_runs_the_demo_and_builds_the_same_zip_outside_the_checkout(tmp_path, packaged):
    with zipfile.ZipFile(built := wheel(tmp_path)) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"onceward"}
    command = environment(tmp_path / "venv", built, "-c", ROOT / "requirements-dev.txt") / "onceward"
    verdicts = json.loads(run(command, "demo", "--json", "--host", "embedded", cwd=tmp_path, env=CLEAN).stdout)
    assert [verdict["ok"] for verdict in verdicts] == [True] * 6
    run(command, "package", "again.zip", cwd=tmp_path, env=CLEAN)
    assert (tmp_path / "again.zip").read_bytes() == packaged.read_bytes()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_installs_the_command_and_the_app(tmp_path):
    programs = environment(tmp_path / "venv", "--no-deps", f"git+{ROOT.as_uri()}")
    assert (programs / "onceward").exists()
    assert list(tmp_path.glob("venv/lib/*/site-packages/onceward/app/orchestrators/invoices.py"))


def test_funcignore_leaves_exactly_what_the_zip_holds(packaged):
    ignored = GitIgnoreSpec.from_lines((ROOT / ".funcignore").read_text().splitlines())
    private = ["local.settings.json", "local.settings.json.bak", ".env", ".onceward/azurite/data", ".azure/dev/.env"]
    present = [
        path.relative_to(ROOT).as_posix()
        for top in ROOT.glob("[!.]*")
        for path in (top, *top.rglob("*"))
        if path.is_file()
    ]
    with zipfile.ZipFile(packaged) as archive:
        assert {name for name in present + private if not ignored.match_file(name)} == set(archive.namelist())


@pytest.mark.skipif(not shutil.which("func"), reason="func is not on PATH")
def test_the_zip_posts_an_invoice_under_func_with_only_its_own_requirements(tmp_path, packaged):
    shutil.unpack_archive(packaged, app := tmp_path / "app")
    python = environment(tmp_path / "venv", "-r", app / "requirements.txt") / "python"
    only_these = {"languageWorkers:python:defaultExecutablePath": str(python), "PYTHONPATH": ""}
    with Stack(tmp_path / "data", Host.FUNC, overrides=only_these, app=app) as stack:
        clerk, item = stack.client("clerk", "invoices.submit"), invoice()
        clerk.wait(clerk.start("invoices", item)["workId"], "posted")
        assert clerk.http.get("console").status_code == 200
        assert [Path(process.cmdline()[0]) for process in stack.worker_processes()] == [python]
        assert len(stack.sandbox.log("xero.bill", number=item["number"])) == 1


def test_the_github_workflow_passes_actionlint():
    assert not run(conda("actionlint", "actionlint") / "bin/actionlint", ROOT / ".github/workflows/ci.yml").stdout
