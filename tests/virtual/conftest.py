"""The bundled app in virtual time, with the settings that it has in production."""

import pytest

from onceward.testing.apps import load
from onceward.testing.stack import VirtualStack
from scenarios.incidents.local import policy
from tests.support import APPS, ROOT
from tests.virtual.books import Desk


@pytest.fixture
def stack():
    app = load(ROOT)
    with VirtualStack(app.workflows, app.kits, {"ONCEWARD_INCIDENTS_POLICY": policy(APPS)}) as running:
        yield running


@pytest.fixture
def desk(stack, clerk, approver):
    return Desk(stack, clerk, approver)
