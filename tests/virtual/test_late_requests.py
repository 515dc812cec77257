"""Requests to ARM that arrive long after they were given up on."""

import pytest

from onceward.local.waiting import until
from scenarios.tenants.arm_templates import TIME_LEFT


@pytest.fixture(autouse=True)
def settling_before_the_sandbox_lets_go(stack):
    stack.restart_host({"ONCEWARD_ARM_SETTLE": "4", "ONCEWARD_ARM_TIMEOUT": "6", "ONCEWARD_TENANTS_POLL": "3"})


def test_clean_up_is_not_done_while_a_request_may_still_land(tenant, sandbox, operator):
    late = sandbox.fault("hold", when="before", method="PUT", path=f"/arm/.*/rg-{tenant.name}")
    tenant.start()
    late.wait()
    tenant.cancel(operator)
    until(lambda: "no_answer" in [entry["event"] for entry in operator.timeline(tenant.id)], "the call to time out")
    assert operator.status(tenant.id)["phase"] == "draining"
    late.release()
    tenant.assert_cleaned_up()
    assert tenant.group in [entry["id"] for entry in tenant.log("arm.delete")]


@pytest.mark.parametrize("call", ["CNAME/{}", "deployments/rg-{}", "rg-{}.*/onboarding"])
def test_a_create_that_arrives_after_activation_changes_nothing(tenant, call):
    late = tenant.delay(call.format(tenant.name))
    tenant.start().wait("active")
    before = tenant.inventory()
    late.wait()
    late.deliver()
    tenant.assert_one_environment()
    assert tenant.inventory() == before


def test_a_group_that_arrives_after_clean_up_is_refused(tenant):
    late = tenant.delay(f"deployments/rg-{tenant.name}")
    tenant.set(fail="storageAccounts")
    tenant.start().assert_cleaned_up()
    late.wait()
    late.deliver()
    assert [entry["invalid"] for entry in tenant.log("arm.put_deployment")] == [None, None, TIME_LEFT]
    tenant.assert_cleaned_up()


def test_a_deployment_that_expires_on_its_way_is_sent_again(tenant, sandbox):
    sandbox.turn(clock_ahead=3600)
    tenant.start()
    until(lambda: len(tenant.log("arm.put_deployment")) > 1, "a second try")
    assert not tenant.log("arm.deploy")
    sandbox.turn(clock_ahead=None)
    tenant.assert_one_environment()


def test_a_stray_claim_is_watched_for_through_a_retry_and_left_alone_once_someone_uses_it(tenant, operator):
    late = tenant.delay(f"CNAME/{tenant.name}")
    tenant.set(fail="storageAccounts")
    status = tenant.start().wait("watching")
    assert (status["state"], tenant.inventory()) == ("running", {})
    owner = status["details"]["attempt"]["owner"]
    operator.start(f"tenants/{tenant.id}/retry")
    assert tenant.wait("watching")["details"]["attempt"]["number"] == 2
    late.wait()
    late.deliver()
    until(lambda: not tenant.inventory(), "the stray record to go")
    assert [entry["id"] for entry in tenant.log("arm.delete")].count(tenant.record) == 3
    adopted = {"metadata": {"owner": owner}, "CNAMERecord": {"cname": "theirs.example"}}
    tenant.plant(tenant.record, properties=adopted)
    tenant.sandbox.fault("count", method="GET", path=f"CNAME/{tenant.name}", times=2).wait(2)
    assert list(tenant.inventory()) == [tenant.record]


def test_a_retry_removes_the_last_attempts_stray_claim(tenant, sandbox, operator):
    late = tenant.delay(f"CNAME/{tenant.name}")
    tenant.set(fail="storageAccounts")
    tenant.start().wait("watching")
    tenant.set(fail=None)
    blind = sandbox.fault("answer", when="before", method="GET", path=f"CNAME/{tenant.name}", times=10**6)
    blind.wait()
    late.deliver()
    operator.start(f"tenants/{tenant.id}/retry")
    assert list(tenant.inventory()) == [tenant.record]
    blind.release()
    assert tenant.wait("active")["details"]["attempt"]["deleted"] == []
