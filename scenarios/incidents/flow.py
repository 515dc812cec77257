"""An incident's transitions, from evidence to a verified remediation."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import Enum, auto

from onceward import Model, NotTaken, Refused, Unknown, Withdrawn, Workflow
from onceward.lowlevel import (
    Doubt,
    Interruption,
    Person,
    Resolution,
    Submission,
    Watermark,
    Work,
    approvals,
    attention,
    digest,
    next_backoff,
)
from scenarios.incidents.alerts import Alert
from scenarios.incidents.phases import IncidentPhase as Phase
from scenarios.incidents.policy import Action, AppState, Nothing, Policy, Suggestion, objection
from scenarios.incidents.settings import IncidentSettings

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

incidents = Workflow(
    "incident", IncidentData, starter=False, settings=[IncidentSettings], routes="scenarios.incidents.routes"
)


class Remedy(Enum):
    TOOL = auto()
    NOTHING = auto()


def app_named(alert: Alert, policies: Mapping[str, Policy]) -> str | None:
    return next((name for name, policy in policies.items() if alert.app.lower() in (name, policy.id.lower())), None)


def id_of(alert: Alert, policies: Mapping[str, Policy], input_id: str = "") -> str:
    return incidents.id(app_named(alert, policies) or alert.app, alert.name, alert.occurrence or input_id)


def withdraw(work: Incident, now: datetime, *, by: Person) -> None:
    """Its alert has resolved. A remediation that may have begun is still followed to its end, and verified."""
    has_begun = TOOL in work.effects and not work.has(TOOL, Watermark.NOT_SENT, Watermark.REFUSED)
    if not (has_begun or work.finished_at or (work.progress and work.progress.is_interrupted)):
        reason = "The alert has resolved."
        incidents.interrupt(work, now, interruption=Interruption(code=Withdrawn.code, by=by, reason=reason))


def admit(alert: Alert, policies: Mapping[str, Policy], request: Submission) -> Incident:
    app, work_id = app_named(alert, policies), id_of(alert, policies, request.input_id)
    title = f"{alert.name} on {app or alert.app.rpartition('/')[2] or 'an unnamed app'}"
    work = incidents.new(work_id, title, IncidentData(alert=alert, app=app), Phase.COLLECTING, request)
    incidents.begin(work, request.at)
    return work


def add_evidence(work: Incident, now: datetime, *, source: str, evidence: Evidence) -> None:
    work.data.evidence[source] = evidence
    work.note("evidence", now, reason=f"{source} {'missing' if evidence.missing else 'stored'}")
    work.conclude(step=f"collect_{source}")


def hand_over(work: Incident, now: datetime, *, reason: str, known: str) -> None:
    work.data.failures, work.data.stale = [], 0
    check = "Deal with the incident by hand and abandon this, or remove the cause and retry."
    can_retry = bool(work.data.alert.app)
    attention.open(
        work, now, Doubt.INTERVENTION, reason, known=known, check=check, resolutions=[Resolution.RETRY] * can_retry
    )
    work.resume_at(None)


def is_in_policy(work: Incident, now: datetime, *, policies: Mapping[str, Policy]) -> bool:
    """If it isn't, a person is called. The policy may have changed since admission."""
    work.data.app = app_named(work.data.alert, policies)
    if work.data.app is None:
        hand_over(work, now, reason="outside_policy", known="The alert's app is not in the policy.")
    return work.data.app is not None


def may_propose(work: Incident, now: datetime, *, policies: Mapping[str, Policy]) -> bool:
    if work.data.stale >= MAX_STALE:
        hand_over(
            work, now, reason="no_usable_proposal", known=f"{MAX_STALE} approved plans went stale before they ran."
        )
        return False
    return is_in_policy(work, now, policies=policies)


def fail_try(work: Incident, now: datetime, *, why: str, pause: timedelta) -> None:
    work.data.failures.append(why)
    work.note("unusable_answer", now, note=why)
    work.resume_at(now + pause * len(work.data.failures))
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
) -> None:
    """Saving the proposal ends the step, so a second answer to the same round finds itself fenced."""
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
    work.conclude(Remedy.NOTHING if isinstance(suggestion.action, Nothing) else Remedy.TOOL)


def may_act(work: Incident, now: datetime, *, policy: Policy | None, state: AppState | None, period: timedelta) -> bool:
    """The last check, in the commit that writes the watermark. A stale plan goes back for a new proposal."""
    if work.has(TOOL, Watermark.SENT, Watermark.REFUSED):
        return True  # nothing more will be sent
    if work.has(TOOL, Watermark.SENDING):
        work.resume_at(work.effects[TOOL].lease)
        return False
    why = _why_stale(work, now, policy, state, period)
    if why:
        work.data.proposal = None
        work.next_round(now)
        work.data.stale += 1
        work.conclude(False, reason=why)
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


def follow_tool(work: Incident, _now: datetime) -> None:
    work.conclude(Refused if work.has(TOOL, Watermark.REFUSED) else True)


def is_acting(work: Incident) -> bool:
    """Whether it keeps its resource from other remediations."""
    return work.phase in (Phase.ACTING, Phase.VERIFYING)


def follow_unapplied(
    work: Incident, now: datetime, *, answer: NotTaken | Unknown | None, due: datetime, pause: timedelta
) -> None:
    """`answer` is why ARM couldn't say, or None if it says that the change failed."""
    if answer and now < work.budget_end(due, MAX_WAIT):
        work.resume_at(next_backoff(due, now, pause))
    else:
        why = answer.cause if answer else "ARM accepted the change, and then failed to apply it."
        report(work, now, well=False, evidence=Evidence(missing=why))


def report(work: Incident, now: datetime, *, well: bool, evidence: Evidence) -> None:
    work.data.verification = evidence
    work.conclude(well)
    work.notify("incident.remediated", work.id, now, verified=well)
