"""Onboarding's budgets and watches, judged on the sandbox's inventory and log."""

from datetime import datetime, timedelta

import pytest

from tests.e2e.tenant import Tenant
from tests.support import DAY, HOUR, MINUTE, refused


def test_a_refusal_after_a_lost_activation_allows_no_clean_up(tenant, sandbox, operator):
    sandbox.fault("drop", path="/activations")
    redeploying = sandbox.fault("answer", when="before", path="/activations", status=404, times=99)
    tenant.start()
    redeploying.wait(2)
    assert tenant.wait("attention")["attention"]["reason"] == "outcome_unknown"
    assert refused(tenant.cancel, operator).status == 409
    redeploying.release()
    tenant.assert_one_environment()


def test_polling_honours_retry_after(tenant, sandbox, clerk):
    sandbox.fault("answer", method="GET", path=f"{tenant.name}.*/operations", status=429, headers={"Retry-After": "3"})
    tenant.start().wait("active")
    timeline = [entry for entry in clerk.timeline(tenant.id) if entry["phase"] == "deploying"]
    assert datetime.fromisoformat(timeline[1]["at"]) - datetime.fromisoformat(timeline[0]["at"]) >= timedelta(seconds=3)


def test_the_budget_ends_a_wait_for_readiness_and_for_an_operation_that_never_settles(stack, sandbox, clerk):
    stack.restart_host({"ONCEWARD_TENANTS_POLL": "300"})
    unready, stuck = Tenant(sandbox, clerk), Tenant(sandbox, clerk)
    sandbox.turn(
        arm_unready=[unready.name], arm_fail=[f"{stuck.name}.*storageAccounts"], arm_hang=[f"psql-{stuck.name}"]
    )
    unready.start()
    stuck.start()
    stack.pass_time(1.5 * HOUR)
    status = stuck.wait("attention")
    assert status["attention"]["reason"] == "operation_unsettled"
    assert any("psql-" in created["id"] for created in status["details"]["attempt"]["created"])
    assert not stuck.log("arm.delete")
    assert "verifying" in unready.wait("deleting", "cleaned_up")["details"]["attempt"]["error"]
    assert not unready.log("activation")


def test_a_withdrawn_claim_keeps_clean_up_open_until_it_can_no_longer_arrive(stack, tenant, sandbox, operator):
    lost = sandbox.fault("swallow", when="before", method="PUT", path=f"CNAME/{tenant.name}")
    tenant.start()
    lost.wait()
    tenant.cancel(operator)
    stack.pass_time(2 * DAY)
    tenant.assert_cleaned_up()
    times = {e["phase"] if e["event"] == "phase" else e["event"]: e["at"] for e in operator.timeline(tenant.id)}
    withdrawn, watching, done = (datetime.fromisoformat(times[n]) for n in ("withdrawn", "watching", "cleaned_up"))
    assert withdrawn < watching < withdrawn + timedelta(hours=30) <= done


def test_an_outage_of_arm_longer_than_the_budget_deletes_nothing_and_needs_no_person(stack, sandbox, tenant):
    submitted = sandbox.fault("count", method="PUT", path=f"{tenant.name}.*/onboarding")
    outage = sandbox.fault("answer", when="before", path=f"^/arm/.*{tenant.name}", following=submitted.id, times=999)
    tenant.start()
    outage.wait(2)
    stack.pass_time(3 * HOUR)
    assert tenant.wait("attention")["attention"]["reason"] == "provider_unreachable"
    outage.release()
    stack.pass_time(10 * MINUTE)
    tenant.assert_one_environment()
    assert not tenant.log("arm.delete")


@pytest.mark.parametrize("body", ["<html>", "Service Unavailable"])
def test_a_reply_to_a_delete_that_is_not_arms_is_no_acceptance(stack, sandbox, tenant, body):
    tenant.set(fail="storageAccounts")
    sandbox.fault("answer", when="before", method="DELETE", status=200, body=body)
    tenant.start()
    stack.pass_time(10 * MINUTE)
    tenant.assert_cleaned_up()


def test_two_short_outages_of_arm_use_up_no_budget(stack, sandbox, tenant):
    tenant.set(hang="/vnet-")
    tenant.start().wait("deploying")
    for _ in range(2):
        outage = sandbox.fault("answer", when="before", path="^/arm/", times=999)
        stack.pass_time(25 * MINUTE)
        outage.release()
        stack.pass_time(6 * MINUTE)
    tenant.set(hang=None)
    tenant.assert_one_environment()
