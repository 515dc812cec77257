"""`onceward new`, and the tools on an app that has no story."""

import json
import sys
import zipfile
from contextlib import contextmanager

import pytest

from onceward.local.processes import free_port
from onceward.local.stack import Stack
from tests.services.tools import CLEAN, environment, run, serving, wheel
from tests.support import ROOT, onceward

IGNORES_THE_KEY = "local.py", "if key not in payments or", "if True or"
OWN_SERVER = """
import json, sys, uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

keeps_keys, payments = sys.argv[2] == "True", {}

class Bank(BaseHTTPRequestHandler):
    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.answer(payments.get(self.path.partition("key=")[2]))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if not (keeps_keys and self.headers["Idempotency-Key"] in payments):
            payments[self.headers["Idempotency-Key"]] = {"id": uuid.uuid4().hex}
        self.answer(payments[self.headers["Idempotency-Key"]])

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Bank).serve_forever()
"""


@pytest.fixture
def app(tmp_path):
    onceward("new", tmp_path / "x")
    return tmp_path / "x"


def change(app, file, old, new):
    source = (app / file).read_text()
    assert source.count(old) == 1
    (app / file).write_text(source.replace(old, new))


def use_own_settings(app, **values):
    (app / "local.py").unlink()
    (app / "local.settings.json").write_text(json.dumps({"Values": values}))


@contextmanager
def own_server(app, keeps_keys):
    url = f"http://127.0.0.1:{(port := free_port())}"
    use_own_settings(app, BANK_URL=f"{url}/v1", BANK_TOKEN="secret")
    with serving("bank", [sys.executable, "-c", OWN_SERVER, port, keeps_keys], app.parent, url):
        yield


def complaint(app, *words, code):
    return onceward(*words, cwd=app, code=code, stream="stderr")


def test_from_a_wheel_a_new_app_passes_its_tests_and_its_drill_unedited(tmp_path):
    programs, app = (
        environment(tmp_path / "venv", built := wheel(tmp_path), "-c", ROOT / "requirements-dev.txt"),
        tmp_path / "x",
    )
    run(programs / "onceward", "new", "x", cwd=tmp_path, env=CLEAN)
    assert (app / "requirements.txt").read_text().startswith(f"onceward @ {built.as_uri()}")
    assert " passed" in run(programs / "pytest", cwd=app, env=CLEAN).stdout
    totals = json.loads(run(programs / "onceward", "drill", "--quick", "--json", cwd=app, env=CLEAN).stdout)
    assert totals["points"] == 2
    run(programs / "onceward", "package", cwd=app, env=CLEAN)
    run(programs / "onceward", "package", "dist/app", "--unzipped", cwd=app, env=CLEAN)
    with zipfile.ZipFile(app / "dist/onceward.zip") as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names} == {each.name for each in (app / "dist/app").iterdir()}
    assert not [name for name in names if name.startswith(("local", "tests", "infra", "onceward/testing"))]
    assert {"infra/main.bicep", "azure.yaml", ".gitignore"} <= {
        each.relative_to(app).as_posix() for each in app.rglob("*")
    }


def test_the_client_verbs_work_on_the_new_app(app):
    with Stack(app / ".onceward", app=app, kits_from=app) as stack:
        started = onceward("start", "payout", "--reference", "P-1", "--amount", "40.00", "--json", cwd=app)
        work_id = json.loads(started)["workId"]
        onceward("approve", work_id, "--yes", cwd=app)
        assert json.loads(onceward("status", work_id, "--watch", "--json", cwd=app))["phase"] == "paid"
        assert onceward("token", "clerk", "payouts.submit", cwd=app).count(".") == 2
        assert "payout" in onceward("doctor", cwd=app)
        assert len(stack.sandbox.log("payment")) == 1


def test_a_folder_that_holds_something_is_left_alone(app):
    assert "not empty" in complaint(app, "new", ".", code=1)
    assert "something other than a package" in complaint(app, "package", "tests", "--unzipped", code=1)


@pytest.mark.parametrize(
    ("patch", "told"),
    [
        (IGNORES_THE_KEY, "its key is kept for 1 day, 0:00:00, but a repeat at once made the provider act again"),
        (("local.py", "KEY_WINDOW = 24 * 3600", "KEY_WINDOW = 360"), "but a repeat after 21:35:00"),
        (("local.py", 'payments.get(request.query["key"])', "None"), "a lookup, but after the send it gave nothing"),
        (("payouts.py", "key_window=timedelta(hours=24)", "fenced=True"), "a fence, but a repeat after 30 days"),
        (("payouts.py", "needs=review,", "needs=review, look_first=True,"), "as `look_first` needs"),
    ],
)
def test_a_declaration_that_does_not_hold_is_caught_by_the_effects_name(app, patch, told):
    change(app, *patch)
    said = complaint(app, "drill", "--quick", code=4)
    assert "The effect pay declares" in said
    assert told in said


def test_the_drill_itself_catches_a_key_that_is_ignored(app):
    change(app, *IGNORES_THE_KEY)
    point = "--fault", "delivered late", "--write", "POST bank #1", "--host", "embedded"
    assert json.loads(onceward("drill", *point, "--json", cwd=app, code=4))["duplicates"] == 1


@pytest.mark.parametrize("keeps_keys", [True, False])
def test_the_drill_reaches_a_server_of_the_users_own(app, keeps_keys):
    with own_server(app, keeps_keys):
        verdicts = json.loads(onceward("contracts", "--json", cwd=app, code=0 if keeps_keys else 4))["verdicts"]
        said = onceward(
            "drill", "--fault", "delivered late", "--host", "embedded", "--json", cwd=app, code=0 if keeps_keys else 4
        )
    assert [verdict["holds"] for verdict in verdicts] == [True, keeps_keys]
    assert json.loads(said)["points"] > 5
    assert bool(json.loads(said)["duplicates"]) is not keeps_keys


@pytest.mark.parametrize(
    ("spoil", "options", "told"),
    [
        (lambda app: change(app, "payouts.py", "import bank", "import bnak"), [], "No module named 'bnak'"),
        (lambda app: change(app, "payouts.py", "needs=review, ", ""), [], "doesn't say what authorises it"),
        (lambda _: None, ["--input", '{"reference": "P-1", "amount": -1}'], "amount: Input should be greater than 0"),
        (lambda _: None, ["--input", '{"reference": "blocked", "amount": 1}'], "The payee's account is blocked."),
        (lambda app: change(app, "local.py", '("payouts",', '("payout",'), [], "starters are at: payouts"),
        (
            lambda app: change(app, "local.py", 'order["reference"]', 'order["nope"]'),
            [],
            "twin raised KeyError('nope')",
        ),
        (use_own_settings, [], "BANK_URL is not set"),
        (lambda app: use_own_settings(app, BANK_URL="https://bank.example", BANK_TOKEN="x"), [], "not on this machine"),
        (lambda app: use_own_settings(app, BANK_URL=f"http://127.0.0.1:{free_port()}", BANK_TOKEN="x"), [], "502"),
    ],
)
def test_what_keeps_the_drill_from_starting_is_told_before_any_stack_is(app, spoil, options, told):
    spoil(app)
    said = complaint(app, "drill", *options, code=3)
    assert told in said
    assert "Drilling on" not in said


def test_a_simulation_needs_no_stand_in_and_no_settings(app):
    (app / "local.py").unlink()
    example = '{"reference": "P-1", "amount": 5000}'
    report = json.loads(onceward("simulate", "--input", example, "--schedules", 40, "--json", cwd=app))
    assert report["subjects"] == {"payout as declared": 40}


def test_the_drill_names_an_effect_that_it_cannot_trace(app):
    change(app, "local.py", 'world.record("payment", **order)', "pass")
    said = complaint(app, "drill", "--fault", "reply lost", "--write", "0", "--host", "embedded", code=0)
    assert "traced to the effect pay" in said
