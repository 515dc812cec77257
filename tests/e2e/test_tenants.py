"""Onboarding and clean-up, judged on the sandbox's inventory and log."""

from functools import partial

import pytest

from onceward.local.waiting import until
from tests.support import at_once, history, refused


def test_racing_requests_for_one_name_make_one_environment(tenant, clerk):
    started = at_once(*[partial(clerk.start, "tenants", tenant.spec)] * 8)
    assert {work["workId"] for work in started} == {tenant.start().id}
    assert refused(clerk.start, "tenants", tenant.spec | {"size": "large"}).status == 409
    tenant.assert_one_environment()
    assert tenant.inventory()[tenant.record]["properties"]["CNAMERecord"]["cname"].startswith(f"ca-{tenant.name}")


def test_nothing_is_deleted_until_the_database_settles_and_a_retry_is_a_new_attempt(tenant, clerk, operator):
    tenant.set(fail="storageAccounts", hang="flexibleServers")
    tenant.start().wait("draining")
    polls = tenant.sandbox.fault("answer", when="before", method="GET", path=f"psql-{tenant.name}", skip=3)
    polls.wait()
    assert not tenant.log("arm.delete")
    assert refused(operator.start, f"tenants/{tenant.id}/retry").status == 409
    tenant.set(hang=None)
    assert "QuotaExceeded" in tenant.assert_cleaned_up()["details"]["attempt"]["error"]
    deleted = [entry["id"] for entry in tenant.log("arm.delete")]
    assert (deleted[0], deleted[-1], len(deleted)) == (tenant.record, tenant.group, len(set(deleted)))

    tenant.set(fail=None)
    assert refused(clerk.start, f"tenants/{tenant.id}/retry").status == 403
    operator.start(f"tenants/{tenant.id}/retry")
    details = tenant.wait("active")["details"]
    assert details["attempt"]["group"] != details["earlierAttempts"][0]["group"]
    assert tenant.group not in tenant.inventory()


def test_a_deployment_whose_reply_is_lost_is_followed_under_its_own_name(tenant, sandbox):
    tenant.set(hang="virtualNetworks", unlisted="onboarding")
    sandbox.fault("drop", method="PUT", path=f"{tenant.name}.*/deployments/onboarding")
    tenant.start().wait("deploying")
    assert [(e["id"].split("/")[-1], e["active"]) for e in tenant.log("arm.put_deployment")[1:]] == [
        ("onboarding", False),
        ("onboarding", True),
    ]
    tenant.set(hang=None, unlisted=None)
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


def test_a_long_wait_keeps_the_history_short(stack, tenant, sandbox):
    tenant.set(hang="virtualNetworks/vnet")
    polls = sandbox.fault("count", method="GET", path=f"{tenant.name}.*/onboarding\\?", times=10**6)
    tenant.start()
    until(lambda: polls.hits > 45, "45 polls, of eight events each", 240)
    assert 0 < len(history(stack, tenant.id)) < 260
    tenant.set(hang=None)
    tenant.assert_one_environment()


def test_a_worker_killed_in_each_stage_leaves_one_environment(stack, tenant, sandbox):
    calls = [
        ("PUT", f"CNAME/{tenant.name}"),
        ("PUT", rf"rg-{tenant.name}-\w+\?"),
        ("PUT", f"{tenant.name}.*onboarding"),
    ]
    holds = [sandbox.fault("hold", method=method, path=path) for method, path in calls]
    last = [sandbox.fault("hold", path=f"/apps/ca-{tenant.name}"), sandbox.fault("hold", path="/activations")]
    tenant.set(hang="virtualNetworks/vnet")
    tenant.id = tenant.client.start("tenants", tenant.spec)["workId"]
    for hold in holds:
        hold.wait()
        stack.kill_worker()
    for hanging, following in [
        ("vnet-", "flexibleServers|storageAccounts"),
        ("psql-", "containerApps"),
        ("/ca-", "$^"),
    ]:
        until(lambda hanging=hanging: any(hanging in key for key in tenant.inventory()), hanging)
        stack.kill_worker()
        tenant.set(hang=f"({following})")
    for hold in last:
        hold.wait()
        stack.kill_worker()
    tenant.assert_one_environment()
