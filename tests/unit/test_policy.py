import pytest

from scenarios.incidents.local.container_apps import app_id
from scenarios.incidents.policy import AppState, Policy, Suggestion, objection

POLICY = Policy(
    id=app_id("shop"), tools=["scale", "roll_back", "runbook"], min_replicas=2, max_replicas=5, runbooks=["flush"]
)
STATE = AppState(
    revision="r2",
    single_revision=True,
    min_replicas=2,
    max_replicas=3,
    images=["b"],
    earlier={"r0": ["a"], "r1": ["b"]},
)


@pytest.mark.parametrize(
    ("action", "allowed"),
    [
        ({"tool": "scale", "minReplicas": 2, "maxReplicas": 5}, True),
        ({"tool": "scale", "minReplicas": 1, "maxReplicas": 5}, False),
        ({"tool": "scale", "minReplicas": 2, "maxReplicas": 6}, False),
        ({"tool": "scale", "minReplicas": 4, "maxReplicas": 3}, False),
        ({"tool": "scale", "minReplicas": 2, "maxReplicas": 3}, False),
        ({"tool": "scale", "minReplicas": 2, "maxReplicas": 5, "app": "bank"}, False),
        ({"tool": "restart"}, False),
        ({"tool": "roll_back", "revision": "r0"}, True),
        ({"tool": "roll_back", "revision": "r1"}, False),
        ({"tool": "roll_back", "revision": "../../other"}, False),
        ({"tool": "runbook", "runbook": "flush"}, True),
        ({"tool": "runbook", "runbook": "drop-tables"}, False),
    ],
)
def test_only_what_the_policy_allows_passes(action, allowed):
    suggestion = Suggestion(action={"app": "shop"} | action, rationale="", evidence=[])
    assert (objection(suggestion.action, "shop", POLICY, STATE) is None) == allowed
