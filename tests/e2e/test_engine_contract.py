"""The same checks pass on the engine in memory and on this run's host, which under `func` is the Durable extension."""

from pathlib import Path

import pytest

from onceward.local.apps import import_file
from onceward.local.stack import Stack
from onceward.testing.clock import START, virtual_time
from onceward.testing.functions import Functions
from onceward.testing.host import Host
from onceward.testing.loop import VirtualLoop
from onceward.testing.wire import Wire

APP = Path(__file__).with_name("engine_app")
MODULE = vars(import_file(APP / "function_app.py"))
FUNCTIONS = Functions.of(MODULE["app"])


@pytest.fixture(scope="module")
def client(host, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), host, app=APP, kits_from=APP) as stack:
        yield stack.client("anyone")


@pytest.mark.parametrize("check", MODULE["CHECKS"])
def test_on_the_host(client, check):
    assert client.http.post(f"checks/{check}").text == "holds"


@pytest.mark.parametrize(("seed", "check"), list(enumerate(MODULE["CHECKS"])))
def test_in_memory(seed, check):
    loop = VirtualLoop()
    try:
        with virtual_time(loop, START, seed, pass_time=print):
            loop.run_until_complete(MODULE["CHECKS"][check](Host(loop, FUNCTIONS, Wire(), [0]).client))
    finally:
        loop.close()
