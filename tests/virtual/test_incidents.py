"""The incident agent's waits and retries, judged on the tool calls that the sandbox saw."""

from scenarios.incidents.local import policy
from tests.support import APPS, DAY, refused


def test_a_tightened_policy_and_an_expired_approval_run_nothing(stack, approver, incident):
    stale = incident.script({"tool": "scale", "minReplicas": 9, "maxReplicas": 10}).start().offer()
    tighter = {"ONCEWARD_INCIDENTS_POLICY": policy(APPS, tools=["restart"])}
    stack.restart_host(dict(stack.overrides) | tighter)
    incident.script({"tool": "restart"})
    approver.decide(stale)
    stack.pass_time(30 * DAY)
    expired = incident.wait("expired")["approval"]
    assert expired["subject"]["action"]["tool"] == "restart"
    assert refused(approver.decide, expired).status == 409
    assert not incident.calls()


def test_unusable_answers_are_retried_then_handed_to_a_person(operator, approver, incident):
    item = incident.script("refusal", "truncated", "garbage").start().wait("attention")["attention"]
    assert all(word in item["known"] for word in ("refused", "cut off", "schema"))
    incident.script({"tool": "scale", "minReplicas": 1, "maxReplicas": 500}, {"tool": "nothing"})
    operator.resolve(item["id"], "retry", "The model is back.")
    approver.decide(incident.offer())
    incident.wait("no_action")
    assert not incident.calls()


def test_a_busy_app_is_waited_for_and_a_change_that_then_fails_is_not_verified(sandbox, approver, incident):
    sandbox.turn(apps_busy=[incident.app], apps_fail=[incident.app])
    tries = sandbox.fault("count", method="PATCH", path=f"containerApps/{incident.app}", times=2)
    approver.decide(incident.start().offer())
    tries.wait(2)
    sandbox.turn(apps_busy=None)
    assert "failed to apply" in incident.wait("unverified")["details"]["verification"]["missing"]
    assert len(incident.calls()) == 1


def test_verification_outlasts_an_arm_that_does_not_answer(sandbox, approver, incident):
    offer, change = incident.start().offer(), sandbox.fault("hold", method="PATCH", path=incident.app)
    approver.decide(offer)
    change.wait()
    sandbox.fault("answer", when="before", method="GET", path=f"containerApps/{incident.app}", times=2)
    change.release()
    incident.wait("verified")


def test_a_rate_limit_uses_up_no_try_and_a_filtered_prompt_is_named(sandbox, incident):
    sandbox.fault("answer", when="before", path="/model/", status=429, headers={"Retry-After": "1"}, times=3)
    item = incident.script(*["filtered"] * 3).start().wait("attention")["attention"]
    assert item["known"] == "A content filter refused the evidence."
    assert len(sandbox.log("model.answer", app=incident.app)) == 3


def test_an_outage_of_arm_or_the_model_needs_no_person(sandbox, approver, incident):
    outages = [
        sandbox.fault("answer", when="before", path=path, status=503, times=4) for path in (incident.app, "/model/")
    ]
    incident.start().wait("waiting", seconds=600)
    approver.decide(incident.offer())
    incident.wait("verified")
    assert [outage.hits for outage in outages] == [4, 4]
    assert len(incident.calls()) == 1


def alert(monitor, app, status):
    grouped = {"status": status, "labels": {"alertname": "Latency", "app": app}, "startsAt": "2027-01-04T08:00:00Z"}
    return monitor.call("POST", "webhooks/alerts", json={"version": "4", "alerts": [grouped]})["items"]


def test_an_alert_that_resolves_withdraws_its_proposal(stack, sandbox, clerk, approver):
    (work,) = alert(clerk, APPS[0], "firing")
    proposal = clerk.wait(work["workId"], "waiting")["approval"]
    assert alert(clerk, APPS[0], "resolved") == alert(clerk, APPS[0], "resolved") == []
    assert refused(approver.decide, proposal).status == 409
    stack.pass_time(DAY)
    assert (clerk.status(work["workId"])["phase"], sandbox.log("tool")) == ("withdrawn", [])


def test_a_remediation_that_has_run_is_still_verified_once_its_alert_resolves(sandbox, clerk, approver):
    (work,) = alert(clerk, APPS[0], "firing")
    approver.decide(clerk.wait(work["workId"], "waiting")["approval"])
    clerk.wait(work["workId"], "verifying")
    alert(clerk, APPS[0], "resolved")
    assert (clerk.wait(work["workId"], "done", seconds=DAY)["phase"], len(sandbox.log("tool"))) == ("verified", 1)


def test_an_alert_with_no_rule_and_no_targets_goes_to_a_person(clerk):
    essentials = {"alertId": "/alerts/b1", "alertRule": None, "monitorCondition": "Fired", "alertTargetIDs": None}
    (work,) = clerk.call("POST", "webhooks/alerts", json={"data": {"essentials": essentials}})["items"]
    assert clerk.wait(work["workId"], "attention")["attention"]["reason"] == "outside_policy"
