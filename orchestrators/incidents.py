from activities.incidents import (
    collect_logs,
    collect_metrics,
    find_app,
    propose_remediation,
    review,
    run_tool,
    take_feedback,
    verify_remediation,
)
from onceward import Expired, Rejected, Run, SentBack, Steps
from scenarios.incidents.flow import Remedy, incidents
from scenarios.incidents.phases import IncidentPhase as Phase


@incidents.orchestrator
def incident(run: Run) -> Steps[str]:
    yield from run.do(find_app)
    yield from run.together(collect_metrics, collect_logs)
    has_acted = False
    while not has_acted:  # feedback, or a plan that has gone stale, leads to a new proposal
        remedy = yield from run.do(propose_remediation)
        try:
            yield from run.do(review)
        except SentBack:
            yield from run.do(take_feedback)
            continue
        except Rejected:
            return run.failed(Phase.REJECTED)
        except Expired:
            return run.failed(Phase.EXPIRED)
        if remedy is Remedy.NOTHING:
            return Phase.NO_ACTION
        has_acted = yield from run.do(run_tool)
    is_well = yield from run.do(verify_remediation)
    return Phase.VERIFIED if is_well else run.failed(Phase.UNVERIFIED)
