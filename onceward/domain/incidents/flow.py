"""An incident's transitions, from evidence to a verified remediation."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from onceward.domain import approvals, attention, journal
from onceward.domain.base import Model, digest
from onceward.domain.effects import NotTaken, Unknown
from onceward.domain.incidents.alerts import Alert
from onceward.domain.incidents.policy import Action, AppState, Nothing, Policy, Suggestion, objection
from onceward.domain.phases import IncidentPhase as Phase
from onceward.domain.records import Doubt, Outcome, Resolution, Watermark
from onceward.domain.work import Kind, Request, Work, widening

SOURCES = ("metrics", "logs")
TOOL = "tool"
MAX_TRIES = 3
MAX_FEEDBACK = 3
MAX_STALE = 3
MAX_WAIT = timedelta(minutes=10)
"""How long the model, ARM or another incident's lock may hold an incident up before a person is told."""


class Evidence(Model):
    address: str | None = None
    missing: str | None = None
    """Why there is none."""


class Proposal(Model):
    id: str
    """The generation's identity. The first answer stored under it is the only one."""
    action: Action
    rationale: str
    evidence: dict[str, Evidence]
    policy_version: str
    resource: str
    assumes: AppState
    prompt: str
    """The address of what the model was asked."""


class IncidentData(Model):
    alert: Alert
    app: str | None
    """Its name in the policy."""
    evidence: dict[str, Evidence] = {}
    feedback: list[str] = []
    failures: list[str] = []
    """Why the model's answers in this round could not be used."""
    stale: int = 0
    proposal: Proposal | None = None
    verification: Evidence | None = None


type Incident = Work[IncidentData]

INCIDENT = Kind("incident", "incidents", Work[IncidentData])


def app_named(alert: Alert, policies: Mapping[str, Policy]) -> str | None:
    return next((name for name, policy in policies.items() if alert.app.lower() in (name, policy.id.lower())), None)


def admit(alert: Alert, policies: Mapping[str, Policy], request: Request) -> Incident:
    app = app_named(alert, policies)
    work_id = INCIDENT.id(app or alert.app, alert.name, alert.occurrence or request.input_id)
    title = f"{alert.name} on {app or alert.app.rpartition('/')[2] or 'an unnamed app'}"
    return INCIDENT.new(work_id, title, IncidentData(alert=alert, app=app), Phase.COLLECTING, request)


def add_evidence(work: Incident, now: datetime, *, source: str, evidence: Evidence) -> None:
    if source not in work.data.evidence:
        work.data.evidence[source] = evidence
        work.note("evidence", now, reason=f"{source} {'missing' if evidence.missing else 'stored'}")
    if len(work.data.evidence) == len(SOURCES):
        work.advance(Phase.PROPOSING, now)


def hand_over(work: Incident, now: datetime, *, reason: str, known: str) -> None:
    work.data.failures, work.data.stale = [], 0
    check = "Deal with the incident by hand and abandon this, or remove the cause and retry."
    can_retry = bool(work.data.alert.app)
    attention.call(
        work, now, Doubt.INTERVENTION, reason, known=known, check=check, resolutions=[Resolution.RETRY] * can_retry
    )
    work.rest(None)


def find_app(work: Incident, now: datetime, *, policies: Mapping[str, Policy]) -> None:
    """For an app that is not in the policy under its stored name. The policy may have changed since admission."""
    if app := app_named(work.data.alert, policies):
        work.data.app, work.data.evidence = app, {}
        work.advance(Phase.COLLECTING, now)
    else:
        hand_over(work, now, reason="outside_policy", known="The alert's app is not in the policy.")


def fail_try(work: Incident, now: datetime, *, why: str, pause: timedelta) -> None:
    work.data.failures.append(why)
    work.note("unusable_answer", now, note=why)
    work.rest(now + pause * len(work.data.failures))
    if len(work.data.failures) >= MAX_TRIES:
        hand_over(work, now, reason="no_usable_proposal", known=" ".join(dict.fromkeys(work.data.failures)))


def propose(
    work: Incident,
    now: datetime,
    *,
    suggestion: Suggestion,
    policy: Policy,
    state: AppState,
    prompt: str,
    period: timedelta,
) -> None:
    """Saving the proposal ends the phase, so a second answer to the same round finds itself fenced."""
    data = work.data
    data.failures, data.proposal = (
        [],
        Proposal(
            id=f"{work.id}.p{work.seq + 1}",
            action=suggestion.action,
            rationale=suggestion.rationale[:4000],
            evidence={source: data.evidence[source] for source in suggestion.evidence},
            policy_version=policy.version,
            resource=policy.id,
            assumes=state,
            prompt=prompt,
        ),
    )
    work.next_round(now)
    work.advance(Phase.IN_REVIEW, now)
    reasons = [f"A model proposes this for the alert {data.alert.name}."]
    approval = approvals.request(work, now, subject=data.proposal.as_json(), reasons=reasons, period=period)
    approval.revisable = len(data.feedback) < MAX_FEEDBACK


def follow_decision(work: Incident, now: datetime) -> None:
    decision = approvals.follow(work, now, approved=Phase.ACTING)
    if decision and decision.outcome is Outcome.REVISED:
        work.data.feedback.append(decision.reason or "")
        work.input_id, work.data.proposal = digest(work.approvals[-1].id, "feedback")[:32], None
        work.advance(Phase.PROPOSING, now)
    elif work.phase == Phase.ACTING and work.data.proposal and isinstance(work.data.proposal.action, Nothing):
        work.finish(Phase.NO_ACTION, now, succeeded=True)


def may_act(work: Incident, now: datetime, *, policy: Policy | None, state: AppState | None, period: timedelta) -> bool:
    """The last check, in the commit that writes the watermark. A stale plan goes back for a new proposal."""
    if work.has(TOOL, Watermark.SENT, Watermark.REFUSED):
        return True  # nothing more will be sent
    if work.has(TOOL, Watermark.SENDING):
        work.rest(work.effects[TOOL].lease)
        return False
    why = _why_stale(work, now, policy, state, period)
    if why:
        work.data.proposal = None
        work.next_round(now)
        work.data.stale += 1
        attention.clear(work, now)
        work.advance(Phase.PROPOSING, now, reason=why)
        if work.data.stale >= MAX_STALE:
            hand_over(
                work, now, reason="no_usable_proposal", known=f"{MAX_STALE} approved plans went stale before they ran."
            )
    return not why


def _why_stale(
    work: Incident, now: datetime, policy: Policy | None, state: AppState | None, period: timedelta
) -> str | None:
    proposal, approval = work.data.proposal, work.approvals[-1]
    decision = approval.decision
    if not (proposal and decision and approvals.granted(work)) or approval.fingerprint != digest(proposal.as_json()):
        return "not_approved"
    if now > decision.at + period:
        return "approval_too_old"
    if policy is None or policy.version != proposal.policy_version:
        return "policy_changed"
    if state is None or state != proposal.assumes or objection(proposal.action, work.data.app or "", policy, state):
        return "target_changed"
    return None


def follow_tool(work: Incident, now: datetime, *, verify_after: timedelta) -> None:
    if journal.receipt(work, now, TOOL):
        work.advance(Phase.VERIFYING, now)
        work.rest(now + verify_after)


def is_acting(work: Incident) -> bool:
    """Whether it keeps its resource from other remediations."""
    return work.phase in (Phase.ACTING, Phase.VERIFYING)


def follow_unapplied(
    work: Incident, now: datetime, *, answer: NotTaken | Unknown | None, due: datetime, pause: timedelta
) -> None:
    """`answer` is why ARM couldn't say, or None if it says that the change failed."""
    if answer and now < work.budget_end(due, MAX_WAIT):
        work.rest(widening(due, now, pause))
    else:
        why = answer.cause if answer else "ARM accepted the change, and then failed to apply it."
        report(work, now, well=False, evidence=Evidence(missing=why))


def report(work: Incident, now: datetime, *, well: bool, evidence: Evidence) -> None:
    work.data.verification = evidence
    work.finish(Phase.VERIFIED if well else Phase.UNVERIFIED, now, succeeded=well)
    work.notify("incident.remediated", work.id, now, verified=well)
