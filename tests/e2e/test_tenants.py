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


def test_a_long_wait_keeps_the_history_short(stack, tenant, sandbox):
    tenant.set(hang="virtualNetworks/vnet")
    polls = sandbox.fault("count", method="GET", path=f"{tenant.name}.*/onboarding\\?", times=10**6)
    tenant.start()
    until(lambda: polls.hits > 45, "45 polls, of eight events each", 240)
    assert 0 < len(history(stack, tenant.id)) < 260
    tenant.set(hang=None)
    tenant.assert_one_environment()


@pytest.mark.long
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


def test_an_activity_that_wakes_after_clean_up_creates_nothing(tenant, sandbox, operator):
    paused = sandbox.fault("hold", method="PUT", path="onceward", contains=[tenant.name, '\\"group\\":{'])
    tenant.start()
    paused.wait()
    tenant.cancel(operator)
    tenant.assert_cleaned_up()
    woke = sandbox.fault("hold", when="before", method="PUT|GET", path=f"onceward.*{tenant.id}")
    paused.release()
    woke.wait()
    woke.release()
    assert [entry["id"] for entry in tenant.log("arm.create")] == [tenant.record]
    tenant.assert_cleaned_up()
