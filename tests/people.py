"""Fixtures for any tests that have a `stack`, real or virtual."""

from functools import partial

import pytest

from tests.e2e.incident import Incident
from tests.e2e.subscription import Subscription
from tests.e2e.tenant import Tenant
from tests.support import ALL_ROLES


@pytest.fixture
def sandbox(stack):
    return stack.sandbox


def holding(stack, user, verb):
    return stack.client(user, *(role for role in ALL_ROLES if role.endswith(verb)))


@pytest.fixture
def clerk(stack):
    return holding(stack, "clerk", "submit")


@pytest.fixture
def approver(stack):
    return holding(stack, "approver", "approve")


@pytest.fixture
def operator(stack):
    return holding(stack, "operator", "operate")


@pytest.fixture
def tenant(sandbox, clerk):
    return Tenant(sandbox, clerk)


@pytest.fixture
def subscribe(sandbox, clerk):
    return partial(Subscription, sandbox, clerk)


@pytest.fixture
def incident(sandbox, clerk, approver):
    return Incident(sandbox, clerk, approver)
