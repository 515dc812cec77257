"""The telemetry adapter against real Prometheus, which scrapes itself as `shop` and a closed port as `broken`."""

import json
from datetime import timedelta

import pytest

from onceward.domain.effects import Unanswered
from onceward.local.processes import free_port
from scenarios.incidents.settings import IncidentSettings
from scenarios.incidents.telemetry import Telemetry
from tests.services.tools import conda, serving


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    targets = [
        {"targets": [f"127.0.0.1:{p}"], "labels": {"app": app}} for app, p in (("shop", port), ("broken", free_port()))
    ]
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [{"job_name": "apps", "static_configs": targets}]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    command = [conda("prometheus", "prometheus=2.34") / "bin/prometheus", f"--web.listen-address=127.0.0.1:{port}"]
    url = f"http://127.0.0.1:{port}"
    with serving("prometheus", command, folder, f"{url}/api/v1/query?query=count(up)==2", '"2"', cwd=folder):
        yield url


@pytest.fixture
def telemetry(prometheus, http):
    def make(**more):
        return Telemetry(
            IncidentSettings(policy={}, model_url=prometheus, model="m", prometheus_url=prometheus, **more), http, None
        )

    return make


async def test_metrics_are_the_apps_own(telemetry):
    (series,) = json.loads(await telemetry().metrics("broken"))["result"]
    assert (series["metric"]["app"], series["values"][-1][1]) == ("broken", "0")


@pytest.mark.parametrize(("app", "well"), [("shop", True), ("broken", False), ("unheard-of", False)])
async def test_only_fresh_healthy_samples_verify(telemetry, app, well):
    assert (await telemetry().is_well(app, timedelta(seconds=10)))[0] is well


async def test_a_query_that_prometheus_refuses_is_no_answer(telemetry):
    with pytest.raises(Unanswered, match="400"):
        await telemetry(metrics_query="up{").metrics("shop")
