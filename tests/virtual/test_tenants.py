"""Onboarding's budgets, watches and clean-up, judged on the sandbox's inventory and log."""

from datetime import datetime, timedelta

import pytest

from onceward.local.waiting import until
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


def test_a_group_whose_deployment_has_left_the_history_is_used(tenant, sandbox):
    sandbox.turn(arm_unlisted=[f"deployments/rg-{tenant.name}"])
    tenant.start().assert_one_environment()


def test_a_cancel_waits_for_a_group_that_is_still_being_made(tenant, sandbox, operator):
    sandbox.turn(arm_hang=[rf"rg-{tenant.name}-\w+$"])
    until(lambda: tenant.start().group in tenant.inventory(), "the group")
    tenant.cancel(operator)
    until(lambda: tenant.wait("draining")["details"]["attempt"]["unsettled"] == [tenant.group], "the drain")
    sandbox.turn(arm_hang=None)
    assert not tenant.assert_cleaned_up()["details"]["attempt"]["created"]


def test_a_group_that_cannot_be_made_fails_the_attempt(tenant, sandbox):
    sandbox.turn(arm_fail=[rf"rg-{tenant.name}-\w+$"])
    assert "QuotaExceeded" in tenant.start().assert_cleaned_up()["details"]["attempt"]["error"]


def test_a_dns_name_that_exists_is_left_alone(tenant, operator):
    tenant.plant(tenant.record, properties={"CNAMERecord": {"cname": "theirs.example"}})
    before = tenant.inventory()
    assert tenant.start().wait("attention")["attention"]["reason"] == "name_taken"
    tenant.cancel(operator)
    tenant.wait("cleaned_up")
    assert tenant.inventory() == before


def test_a_group_that_exists_is_left_alone(tenant, sandbox, operator):
    claim = sandbox.fault("hold", method="PUT", path=f"CNAME/{tenant.name}")
    tenant.start().plant(tenant.group, type="group")
    before = tenant.inventory()[tenant.group]
    claim.release()
    item = tenant.wait("attention")["attention"]
    assert (item["kind"], item["reason"]) == ("NeedsIntervention", "name_taken")
    tenant.cancel(operator)
    tenant.wait("cleaned_up")
    assert tenant.inventory() == {tenant.group: before}


@pytest.mark.parametrize("adopted", [False, True], ids=["foreign", "adopted by the deployment"])
def test_a_resource_that_someone_else_made_stops_clean_up(tenant, operator, adopted):
    tenant.set(hang="virtualNetworks/vnet", fail="containerApps")
    tenant.start().wait("deploying")
    kind = "Microsoft.App/managedEnvironments" if adopted else "Other.Provider/things"
    theirs = f"{tenant.group}/providers/{kind}/env-ca-{tenant.name}"
    tenant.plant(theirs, type=kind, created=1e9)
    tenant.set(hang=None)
    status = tenant.wait("attention")
    assert (status["attention"]["kind"], status["attention"]["reason"]) == ("NeedsIntervention", "ownership_unproved")
    attempt = status["details"]["attempt"]
    assert "QuotaExceeded" in attempt["error"]
    assert theirs in attempt["cleanupErrors"][0]
    assert not tenant.log("arm.delete")
    tenant.plant(theirs, gone=True)
    operator.resolve(status["attention"]["id"], "retry", "Moved out.")
    tenant.assert_cleaned_up()


def test_a_delete_that_fails_on_a_lock_keeps_the_ownership_record(tenant, operator):
    tenant.set(fail="storageAccounts", locked="flexibleServers")
    status = tenant.start().wait("attention")
    assert (status["attention"]["reason"], "ScopeLocked" in status["attention"]["known"]) == ("delete_failed", True)
    (server,) = (key for key, resource in tenant.inventory().items() if resource["type"].endswith("flexibleServers"))
    assert server in [created["id"] for created in status["details"]["attempt"]["created"]]
    tenant.set(locked=None)
    operator.resolve(status["attention"]["id"], "retry", "The lock is gone.")
    tenant.assert_cleaned_up()


def test_a_failed_activation_deletes_nothing(tenant, sandbox, operator):
    sandbox.fault("answer", when="before", path="/activations", status=400)
    item = tenant.start().wait("attention")["attention"]
    operator.resolve(item["id"], "retry", "The receiver is fixed.")
    tenant.assert_one_environment()
    assert not tenant.log("arm.delete")
    assert refused(tenant.cancel, operator).status == 409


def test_a_released_name_that_someone_else_takes_does_not_stop_clean_up(tenant, sandbox):
    tenant.set(fail="storageAccounts")
    released = sandbox.fault("hold", method="DELETE", path=f"CNAME/{tenant.name}")
    tenant.start()
    released.wait()
    tenant.plant(tenant.record)
    released.release()
    tenant.wait("cleaned_up")
    assert list(tenant.inventory()) == [tenant.record]
