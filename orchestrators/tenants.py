from activities.cleanup import delete_resources, drain_attempt, watch_name
from activities.tenants import activate_tenant, check_readiness, submit_deployment, watch_deployment
from onceward import Failed, Interrupted, Run, Steps
from scenarios.tenants.attempt import tenants
from scenarios.tenants.phases import TenantPhase as Phase


@tenants.orchestrator
def tenant(run: Run) -> Steps[str]:
    """ARM orders and parallelises the resources. This only submits one deployment and watches it."""
    try:
        yield from run.do(submit_deployment)
        yield from run.do(watch_deployment)
        yield from run.do(check_readiness)
        yield from run.do(activate_tenant)  # its trouble goes to a person, and deletes nothing
    except Failed, Interrupted:
        yield from run.do(drain_attempt)
        a_claim_may_still_arrive = yield from run.do(delete_resources)
        if a_claim_may_still_arrive:
            yield from run.do(watch_name)
        return run.failed(Phase.CLEANED_UP)
    return Phase.ACTIVE
