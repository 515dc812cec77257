import pytest

from onceward.runtime.http import Http, new_session
from tests.e2e.conftest import host, running, stack  # noqa: F401
from tests.services.tryton import tryton  # noqa: F401


@pytest.fixture
async def http():
    async with new_session() as session:
        yield Http(session)
