"""What an author can say, on an app of a user's own."""

import json
import shutil
import time
from pathlib import Path

import pytest

from onceward.local.stack import BRISK, Stack
from onceward.local.waiting import until
from tests.support import onceward, refused, unique

APP = Path(__file__).with_name("own_app")
CHORES = ("insertion", "removal", "renaming", "ending")


@pytest.fixture(scope="module")
def running(host, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), host, overrides=BRISK, app=APP, kits_from=APP) as stack:
        yield stack


@pytest.fixture
def stack(running):
    yield running
    running.sandbox.reset()


@pytest.fixture
def clerk(stack):
    return stack.client("clerk", *(f"{name}s.submit" for name in ("trip", "outing", *CHORES)))


@pytest.fixture
def approver(stack):
    return stack.client("approver", *(f"{name}s.approve" for name in ("trip", *CHORES)))


@pytest.fixture
def operator(stack):
    return stack.client("operator", *(f"{name}s.operate" for name in ("trip", "outing", *CHORES)))


@pytest.fixture
def name():
    return unique()


def acts(sandbox, name):
    return [entry["event"].removeprefix("act.") for entry in sandbox.log("act.", name=name)]


def approved(clerk, approver, name):
    work_id = clerk.start("trips", {"name": name})["workId"]
    approver.decide(clerk.wait(work_id, "waiting")["approval"])
    return work_id


def test_feedback_stages_parallel_effects_and_an_input(stack, sandbox, clerk, approver, name):
    director, finance = stack.client("director", "trips.director"), stack.client("cfo", "trips.finance")
    work_id = clerk.start("trips", {"name": name, "cost": 500})["workId"]
    first = clerk.wait(work_id, "waiting")["approval"]
    assert refused(approver.decide, first).status == 403
    director.decide(first, "revise", "walk")
    second = until(lambda: (now := clerk.status(work_id)["approval"])["id"] != first["id"] and now, "another round")
    assert second["subject"]["plan"] == "fly and walk"
    director.decide(second)
    last = clerk.wait(work_id, "finance")["approval"]
    assert refused(director.decide, last).status == 403
    assert not acts(sandbox, name)

    held = sandbox.fault("hold", path="/acts/(flight|hotel)", times=2)
    finance.decide(last)
    held.wait(2)
    held.release()
    clerk.wait(work_id, "boarded")
    scan, path = {"name": name, "gate": "B2"}, f"trips/{work_id}/boarded"
    assert refused(director.call, "POST", path, json=scan).status == 403
    assert refused(clerk.call, "POST", path, json=scan | {"name": "another"}).status == 422
    clerk.call("POST", path, json=scan)
    assert clerk.wait(work_id, "done")["phase"] == "travelled"
    clerk.call("POST", path, json=scan)
    assert refused(clerk.call, "POST", path, json=scan | {"gate": "C3"}).status == 409
    assert sorted(acts(sandbox, name)) == ["flight", "greet", "hotel"]
    assert sandbox.log("act.flight", name=name)[0]["route"] == "fly and walk"
    assert sandbox.log("act.greet", name=name)[0]["gate"] == "B2"


def test_a_signed_webhook_that_comes_early_is_kept(sandbox, clerk, approver, name):
    work_id, body = clerk.start("trips", {"name": name})["workId"], json.dumps({"name": name, "gate": "A1"})
    signed = sandbox.call("POST", "sign", content=body)
    headers = {f"webhook-{part}": signed[part] for part in ("id", "timestamp", "signature")}
    path = "webhooks/trips/boarded"
    assert clerk.http.post(path, content=body.replace("A1", "Z9"), headers=headers).status_code == 401
    assert clerk.http.post(path, content=body, headers=headers).status_code == 204
    approver.decide(clerk.wait(work_id, "waiting")["approval"])
    assert clerk.wait(work_id, "done")["phase"] == "travelled"
    assert sandbox.log("act.greet", name=name)[0]["gate"] == "A1"


@pytest.mark.parametrize(("full", "done"), [("hotel", ["flight", "release"]), ("flight", ["hotel"])])
def test_only_what_was_done_is_undone(sandbox, clerk, approver, name, full, done):
    sandbox.turn(refuse=[full])
    assert clerk.wait(approved(clerk, approver, name), "done")["phase"] == "released"
    assert acts(sandbox, name) == done


def test_a_cancel_settles_a_send_in_doubt_before_it_compensates(sandbox, clerk, approver, operator, name):
    sandbox.fault("drop", path="/acts/flight")
    work_id = approved(clerk, approver, name)
    item = clerk.wait(work_id, "attention")["attention"]
    assert refused(clerk.call, "POST", f"work/{work_id}/cancel").status == 403
    operator.call("POST", f"work/{work_id}/cancel", json={"reason": "Not wanted."})
    time.sleep(1)
    assert clerk.status(work_id)["attention"]["id"] == item["id"]
    operator.resolve(item["id"], "happened", "The airline has it.", "F-7")
    assert clerk.wait(work_id, "done")["phase"] == "released"
    assert [entry["booking"] for entry in sandbox.log("act.release", name=name)] == ["F-7"]
    assert acts(sandbox, name).count("flight") == 1


def test_only_its_requester_withdraws_work(stack, sandbox, clerk, approver, name):
    work_id = clerk.start("trips", {"name": name})["workId"]
    approval = clerk.wait(work_id, "waiting")["approval"]
    assert refused(stack.client("other", "trips.submit").call, "POST", f"work/{work_id}/withdraw").status == 403
    assert clerk.call("POST", f"work/{work_id}/withdraw")["phase"] == "withdrawn"
    assert refused(approver.decide, approval).status == 409
    assert not acts(sandbox, name)


def test_a_cancel_that_nothing_undoes_stops_for_a_person(sandbox, clerk, operator, name):
    work_id = clerk.start("removals", {"name": name})["workId"]
    clerk.wait(work_id, "waiting")
    operator.call("POST", f"work/{work_id}/cancel")
    assert clerk.wait(work_id, "attention")["attention"]["reason"] == "partly_done"
    assert acts(sandbox, name) == ["first"]


def test_status_says_why_a_step_is_being_tried_again(sandbox, clerk, name):
    outage = sandbox.fault("drop", when="before", path="/acts/first")
    work_id = clerk.start("endings", {"name": name})["workId"]
    outage.wait()
    assert "RemoteProtocolError" in until(lambda: clerk.status(work_id)["trouble"], "the cause")


def test_up_shows_a_mistake_in_a_definition(tmp_path):
    shutil.copy(APP / "host.json", tmp_path)
    (tmp_path / "function_app.py").write_text("import onceward\nonceward.Workflow('Bad-Name', onceward.Model)")
    assert "'Bad-Name' can't be" in onceward("up", "--host", "embedded", cwd=tmp_path, code=3, stream="stderr")


@pytest.mark.parametrize(("prefix", "phase"), [("good", "back"), ("bad", "incomplete")])
def test_a_child_for_each_item(clerk, name, prefix, phase):
    guests = [unique(), unique(prefix)]
    work_id = clerk.start("outings", {"name": name, "cost": 0, "guests": guests})["workId"]
    assert clerk.wait(work_id, "done")["phase"] == phase
    assert [child["state"] for guest in guests for child in clerk.items("work", key=guest)] == ["done", "done"]


def test_one_definition_gives_the_command_line_the_console_and_the_doctor(stack, clerk, operator, name):
    def run(*words, **options):
        return onceward(*words, "--data", stack.data, cwd=APP, **options)

    started = json.loads(run("start", "trip", name, "--cost", "20", "--guests", '["a"]', "--json"))
    assert started["details"] == {"name": name, "cost": 20, "guests": ["a"]}
    assert "--cost" in run("start", "trip", name, "--price", "1", code=2, stream="stderr")
    assert "trips.director" in stack.sandbox.roles()
    assert name in operator.http.get(f"console/work/{started['workId']}").text
    assert {"name": "trips: settings", "result": "ok", "detail": ""} in operator.call("GET", "doctor")["checks"]
    assert clerk.http.get("health").text == "My own."


def test_deploys_that_insert_remove_or_rename_a_step(stack, sandbox, clerk, approver, operator):
    names = {chore: unique() for chore in CHORES}
    ids = {chore: clerk.start(f"{chore}s", {"name": name})["workId"] for chore, name in names.items()}
    waiting = [clerk.wait(work_id, "waiting")["approval"] for work_id in ids.values()]
    stack.restart_host(BRISK | {"DEPLOY": "2"})
    for approval in waiting:
        approver.decide(approval)
    ended = {chore: clerk.wait(work_id, "done", "attention", seconds=120) for chore, work_id in ids.items()}
    assert {chore: (status["attention"] or {}).get("reason") for chore, status in ended.items()} == {
        "insertion": None,
        "removal": "workflow_changed",
        "renaming": "workflow_changed",
        "ending": None,
    }
    assert {chore: acts(sandbox, name) for chore, name in names.items()} == {
        "insertion": ["first", "late", "last"],
        "removal": ["first"],
        "renaming": ["first"],
        "ending": ["first", "closing"],
    }
    stack.restart_host(BRISK)
    operator.resolve(ended["renaming"]["attention"]["id"], "retry", "Rolled back.")
    clerk.wait(ids["renaming"], "done", seconds=120)
    assert acts(sandbox, names["renaming"]) == ["first", "last"]
