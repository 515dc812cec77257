import pytest

from onceward.local.stack import BRISK, Host, Stack
from scenarios.incidents.local import policy
from tests.support import APPS

BASE = BRISK | {
    "ONCEWARD_INCIDENTS_VERIFY_AFTER": "0.5",
    "ONCEWARD_SEARCH_RECONCILE_EVERY": "0",
    "ONCEWARD_TENANTS_POLL": "0.3",
    "ONCEWARD_INCIDENTS_POLICY": policy([*APPS, "shop", "checkout"]),
    "ONCEWARD_INVOICES_MAX_AGE": "P36500D",
    "ONCEWARD_ORDERS_TIMEOUT": "2",
    "ONCEWARD_INCIDENTS_RUNBOOK_TIMEOUT": "2",
    "ONCEWARD_SEARCH_COALESCE": "0.2",
    "ONCEWARD_SEARCH_TIMEOUT": "3",
    "ONCEWARD_BILLING_GRACE": "6",
    "ONCEWARD_BILLING_RETRY_AFTER": "4",
    "ONCEWARD_BILLING_SHORTEST_INTERVAL": "1",
    "ONCEWARD_ARM_TIMEOUT": "3",
    "ONCEWARD_ARM_SETTLE": "1",
    "ONCEWARD_XERO_CALLS_PER_MINUTE": "60000",
    "ONCEWARD_STRIPE_CALLS_PER_SECOND": "1000",
    "ONCEWARD_XERO_TIMEOUT": "4",
}


@pytest.fixture(scope="session")
def host(pytestconfig):
    return Host(pytestconfig.getoption("host"))


@pytest.fixture(scope="module")
def running(host, tmp_path_factory):
    """One for each file, so that work which another file left running can't take this one's faults."""
    with Stack(tmp_path_factory.mktemp("stack"), host, overrides=BASE, storage_faults=True) as stack:
        yield stack


@pytest.fixture
def stack(running, request):
    """The shared stack, its host restarted if the test's `settings` marks ask for other settings."""
    wanted = dict(BASE)
    for mark in reversed(list(request.node.iter_markers("settings"))):
        wanted |= {f"ONCEWARD_{name.upper()}": str(value) for name, value in mark.kwargs.items()}
    if running.overrides != wanted:
        running.restart_host(wanted)
    running.sandbox.turn(xero_calls_per_minute=0, stripe_calls_per_second=0)
    yield running
    running.sandbox.reset()
