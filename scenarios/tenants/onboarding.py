"""An attempt's transitions, from admission to activation or to the fence."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from onceward import Failed, Refused
from onceward.lowlevel import (
    ABANDONED,
    Conflict,
    Doubt,
    Interruption,
    Json,
    Submission,
    Watermark,
    Work,
    attention,
    digest,
    journal,
)
from scenarios.tenants.attempt import NAME, SETTLED, TAKEN, Attempt, Created, Progress, Site, Spec, TenantData, tenants
from scenarios.tenants.phases import TenantPhase as Phase

type Tenant = Work[TenantData]

ACTIVATION = "activation"
AUTHORITY = "onboarding request"
PROVISIONING = (Phase.CLAIMING, Phase.DEPLOYING, Phase.VERIFYING)
EMPTIED = (Phase.WATCHING, Phase.CLEANED_UP)
CLEANING = (Phase.DRAINING, Phase.DELETING, *EMPTIED)
OVERDUE = ("not_activated", "operation_unsettled")
"""Reasons for attention under which the app keeps looking, and which leave by themselves."""
_LONGEST_LOOK = timedelta(minutes=5)


def _attempt(number: int, spec: Spec, site: Site, request: Submission) -> Attempt:
    owner = digest(request.input_id, request.at.isoformat(), number)[:12]
    return Attempt(number=number, owner=owner, site=site, group=f"rg-{spec.name}-{owner}")


def admit(spec: Spec, site: Site, request: Submission) -> Tenant:
    data = TenantData(spec=spec, attempt=_attempt(1, spec, site, request))
    work = tenants.new(tenants.id(spec.name), spec.name, data, Phase.CLAIMING, request)
    tenants.begin(work, request.at)
    return work


def readmit(work: Tenant, now: datetime, *, spec: Spec, site: Site, request: Submission) -> None:
    """The same name again. It starts a new attempt once the last has been cleaned up or abandoned."""
    if _is_free(work, request):
        retry(work, now, site=site, request=request, spec=spec)
    elif spec != work.data.spec:
        raise Conflict("A tenant of this name was admitted with another specification.", workId=work.id)


def _is_free(work: Tenant, request: Submission) -> bool:
    return work.phase in (*EMPTIED, ABANDONED) and not request.predates(work.entered_at)


def retry(work: Tenant, now: datetime, *, site: Site, request: Submission, spec: Spec | None = None) -> None:
    if request.input_id == work.input_id:
        return
    if not _is_free(work, request):
        raise Conflict(f"Only an onboarding that was cleaned up or abandoned can be retried; this one is {work.phase}.")
    if work.phase == ABANDONED:
        remember_stray_claim(work)
    last, spec = work.data.attempt, spec or work.data.spec
    effects = {name: effect.as_json() for name, effect in work.effects.items()}
    work.attachments[f"attempt|{last.number:06}"] = work.data.as_json() | {"effects": effects}
    attention.clear(work, now)
    work.data.spec, work.data.attempt = spec, _attempt(last.number + 1, spec, site, request)
    work.input_id = request.input_id
    work.start_over(now)
    work.reopen(Phase.CLAIMING, now, by=request.by)
    tenants.begin(work, now)


@tenants.on_cancel
def cancel(work: Tenant, _now: datetime, request: Interruption) -> bool:
    if work.phase in CLEANING:
        return True
    if work.finished_at or work.has(ACTIVATION, Watermark.SENDING, Watermark.SENT):
        raise Conflict("This tenant may be in use, or was left to an operator, so it is never cleaned up from here.")
    work.data.attempt.error, work.data.attempt.deadline = f"Cancelled: {request.reason or 'no reason given'}", None
    return False


def fail(work: Tenant, error: str) -> None:
    """The fence. A step that read an earlier phase can no longer write a watermark, and so can submit nothing."""
    work.data.attempt.error, work.data.attempt.deadline = error[:4000], None
    work.conclude(Failed, note=error[:1000])


def start_budget(work: Tenant, now: datetime, *, budget: timedelta) -> None:
    if work.data.attempt.deadline is None:
        work.data.attempt.deadline, work.data.attempt.looked_at = now + budget, now


def _give_back_idle_time(attempt: Attempt, now: datetime, poll: timedelta, *, was_an_outage: bool) -> None:
    """While ARM or the app itself was down nothing could be submitted, so that time is not the deployment's."""
    idle = now - (attempt.looked_at or now)
    if attempt.deadline and (was_an_outage or idle > poll + _LONGEST_LOOK):
        attempt.deadline += idle
    if was_an_outage or idle > timedelta(minutes=1) or attempt.looked_at is None:
        attempt.looked_at = now


def keep_to_budget(work: Tenant, now: datetime, *, budget: timedelta, poll: timedelta, answered: bool) -> None:
    """After a look that left the work waiting. Neither an outage nor a wait for a person may use the budget up."""
    attempt = work.data.attempt
    _give_back_idle_time(attempt, now, poll, was_an_outage=not answered and work.phase in PROVISIONING)
    if attempt.deadline is None or now < work.budget_end(attempt.deadline - budget, budget):
        return
    if work.attention or (not answered and work.phase in PROVISIONING):
        attempt.deadline = None
        return
    late = f"It was still {work.phase} after {budget}."
    if work.phase in PROVISIONING:
        fail(work, late)
    elif work.phase == Phase.ACTIVATING:  # never the fence: a failure of activation deletes nothing
        tell(work, now, "not_activated", late, "Check that the application is ready and the receiver is up.")
    else:
        known = f"{late} Last seen unsettled: {', '.join(attempt.unsettled) or 'a call to ARM'}."
        tell(work, now, "operation_unsettled", known, "Look at the group's deployments and activity log.")


def tell(work: Tenant, now: datetime, reason: str, known: str, check: str) -> None:
    """Calls for a person. The app keeps looking."""
    attention.open(work, now, Doubt.INTERVENTION, reason, known=known, check=check)
    note_the_stop(work)


def note_the_stop(work: Tenant) -> None:
    attempt = work.data.attempt
    attempt.deadline = None
    if work.attention and work.phase in CLEANING:
        attempt.cleanup_errors = [*attempt.cleanup_errors[-9:], work.attention.known]


def stop(work: Tenant, now: datetime, reason: str, known: str, check: str) -> None:
    """Keeps everything as it is until a person has looked."""
    tell(work, now, reason, known, check)
    work.resume_at(None)


def remember_stray_claim(work: Tenant) -> None:
    """In the tenant's data, since the journal's entry goes with a retry."""
    claim = work.effects.get(NAME)
    if claim and (given_up_at := claim.lease if claim.watermark is Watermark.ABANDONED else claim.given_up_at):
        work.data.stray_claims[work.data.attempt.owner] = given_up_at


def follow_creation(work: Tenant, now: datetime, *, name: str) -> None:
    remember_stray_claim(work)
    effect = work.effects[name]
    if effect.watermark is not Watermark.REFUSED:
        return
    if effect.last_answer == TAKEN:
        check = "Find out whose it is. Retry once it is gone, or cancel this onboarding."
        journal.report_refusal(work, now, name, reason="name_taken", known=effect.request["id"], check=check)
    else:
        fail(work, f"ARM refused the {name}: {effect.last_answer}")


def group_is_made(work: Tenant, now: datetime, *, progress: Progress, poll: timedelta) -> bool:
    if progress.state == "Succeeded":
        return True
    _follow_unfinished(work, now, progress, poll)
    return False


def deployment_request(work: Tenant) -> Json:
    spec, attempt = work.data.spec, work.data.attempt
    parameters = {
        "tenantName": spec.name,
        "size": spec.size,
        "image": attempt.site.image,
        "dnsZone": attempt.site.dns_zone,
        "dnsZoneGroup": attempt.site.dns_zone_group,
        "owner": attempt.owner,
    }
    return {"id": work.data.deployment_id, "template": attempt.site.template, "parameters": parameters}


def follow_deployment(work: Tenant, now: datetime, *, progress: Progress, poll: timedelta) -> None:
    show_stages(work, now, progress.modules)
    if progress.state == "Succeeded":
        work.data.attempt.host = progress.host
        show_stages(work, now, {"readiness": "Running"})
        work.conclude()
    else:
        _follow_unfinished(work, now, progress, poll)


def _follow_unfinished(work: Tenant, now: datetime, progress: Progress, poll: timedelta) -> None:
    if progress.state in SETTLED:
        fail(work, f"The deployment ended as {progress.state}. {' '.join(progress.errors)}")
    else:
        work.resume_at(now + poll)


def follow_readiness(work: Tenant, now: datetime, *, created: list[Created]) -> None:
    work.data.attempt.created, work.data.attempt.deadline = created, None
    show_stages(work, now, {"readiness": "Succeeded", ACTIVATION: "Running"})
    work.conclude()


def may_activate(work: Tenant, now: datetime, *, doubts: Sequence[str], ready: bool, poll: timedelta) -> bool:
    if doubts:
        stop(work, now, "ownership_unproved", " ".join(doubts), "Find out who changed the environment.")
    elif not ready:
        work.resume_at(now + poll)
    return ready and not doubts


def follow_activation(work: Tenant, now: datetime) -> None:
    refused = work.has(ACTIVATION, Watermark.REFUSED)
    show_stages(work, now, {ACTIVATION: "Running" if refused else "Succeeded"})
    work.conclude(Refused if refused else None)


def show_stages(work: Tenant, now: datetime, modules: dict[str, str]) -> None:
    stages = work.data.attempt.stages
    for module, state in modules.items():
        stage, shown = module.partition("-")[0], state.lower() if state in SETTLED else "running"
        if stages.get(stage, shown) != shown:
            stages[stage] = shown
            work.note("stage", now, reason=f"{stage} {shown}")
