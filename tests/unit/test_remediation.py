"""An incident's transitions."""

from datetime import timedelta

import pytest

from onceward import Unknown
from onceward.domain import approvals
from onceward.lowlevel import Effect, Outcome, Watermark
from onceward.testing.environment import environment
from orchestrators.incidents import incidents
from scenarios.incidents import flow
from scenarios.incidents.alerts import Alert
from scenarios.incidents.flow import MAX_STALE, MAX_TRIES, MAX_WAIT, TOOL, Evidence
from scenarios.incidents.local import KIT
from scenarios.incidents.policy import Suggestion
from tests.support import T0, caller, request
from tests.unit.test_policy import POLICY, STATE

HOUR, PAUSE = timedelta(hours=1), timedelta(seconds=5)
POLICIES = {"shop": POLICY}


@pytest.fixture(autouse=True)
def settings():
    with environment(KIT.settings("http://127.0.0.1:1")):
        yield


def advanced(work):
    incidents.advance(work, T0)
    return work


def proposing():
    work = flow.admit(Alert(name="Latency", app="shop"), POLICIES, request())
    work.conclude()
    for source in ("metrics", "logs"):
        flow.add_evidence(advanced(work), T0, source=source, evidence=Evidence(address=source))
    return advanced(work)


def decided(outcome=Outcome.APPROVED, tool="runbook"):
    work, action = proposing(), {"tool": tool} | ({} if tool == "nothing" else {"app": "shop", "runbook": "flush"})
    suggestion = Suggestion.model_validate({"action": action, "rationale": "It hangs.", "evidence": ["logs"]})
    flow.propose(work, T0, suggestion=suggestion, policy=POLICY, state=STATE, prompt="address")
    approval, engineer = advanced(work).open_approval, caller("engineer", "incidents.approve")
    approvals.decide(
        work, T0, approval=approval, caller=engineer, outcome=outcome, fingerprint=approval.fingerprint, reason="Scale."
    )
    return advanced(work)


def may_act(work, at=T0, policy=POLICY, state=STATE):
    return flow.may_act(work, at, policy=policy, state=state, period=HOUR)


@pytest.mark.parametrize(
    ("outcome", "tool", "phase"),
    [
        (Outcome.APPROVED, "runbook", "acting"),
        (Outcome.APPROVED, "nothing", "no_action"),
        (Outcome.REJECTED, "runbook", "rejected"),
        (Outcome.REVISED, "runbook", "proposing"),
    ],
)
def test_where_a_decision_leads(outcome, tool, phase):
    work = decided(outcome, tool)
    assert (work.phase, flow.is_acting(work)) == (phase, phase == "acting")
    assert work.data.feedback == ["Scale."] * (outcome is Outcome.REVISED)


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"at": T0 + 2 * HOUR}, "approval_too_old"),
        ({"policy": None}, "policy_changed"),
        ({"policy": POLICY.model_copy(update={"runbooks": ["another"]})}, "policy_changed"),
        ({"state": STATE.model_copy(update={"revision": "another"})}, "target_changed"),
    ],
)
def test_a_stale_plan_runs_nothing_and_its_approval_no_longer_counts(changed, why):
    assert may_act(work := decided())
    assert not may_act(work, **changed)
    assert (advanced(work).phase, work.timeline[-1].reason, approvals.granted(work)) == ("proposing", why, False)


def test_a_proposal_that_was_changed_after_its_approval_is_not_approved():
    work = decided()
    work.data.proposal.resource = "/another/app"
    assert not may_act(work)
    assert advanced(work).timeline[-1].reason == "not_approved"


def test_a_call_in_doubt_is_waited_for_however_stale_its_plan_is():
    work, lease = decided(), T0 + 3 * HOUR
    work.effects[TOOL] = Effect(
        key="k", request={}, fingerprint="", created_at=T0, watermark=Watermark.SENDING, lease=lease
    )
    assert not may_act(work, T0 + 2 * HOUR)
    assert (work.phase, work.run.expected, work.data.stale) == ("acting", lease, 0)


def test_unusable_answers_and_stale_plans_end_with_a_person_whose_retry_starts_afresh():
    work = proposing()
    for number in range(MAX_TRIES):
        assert work.attention is None
        flow.fail_try(work, T0, why=f"Flaw {number}.", pause=PAUSE)
    assert (work.attention.known, work.data.failures) == ("Flaw 0. Flaw 1. Flaw 2.", [])
    (work := proposing()).data.stale = MAX_STALE
    assert not flow.may_propose(work, T0, policies=POLICIES)
    assert (work.attention.reason, work.data.stale) == ("no_usable_proposal", 0)


def test_an_app_that_has_left_the_policy_gets_no_proposal():
    assert not flow.may_propose(work := proposing(), T0, policies={})
    assert (work.attention.reason, work.data.app) == ("outside_policy", None)


@pytest.mark.parametrize(
    ("answer", "late", "phase"),
    [(Unknown("Busy."), False, "verifying"), (Unknown("Busy."), True, "unverified"), (None, False, "unverified")],
)
def test_a_change_is_not_verified_until_arm_says_that_it_is_in_force(answer, late, phase):
    flow.follow_tool(work := decided(), T0)
    flow.follow_unapplied(advanced(work), T0 + MAX_WAIT * late, answer=answer, due=T0, pause=PAUSE)
    assert advanced(work).phase == phase
