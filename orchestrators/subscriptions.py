from activities.subscriptions import collect_payment, open_cycle, wait_for_the_customer, wait_to_retry
from onceward.lowlevel import Driver, Tasks
from scenarios.subscriptions.phases import SubscriptionPhase as Phase
from scenarios.subscriptions.subscription import subscriptions


@subscriptions.orchestrator
def subscription(run: Driver) -> Tasks[None]:
    """One cycle. The run then continues as new, so its history is as short in year ten as in month one."""
    yield from run.through(open_cycle)  # on its due date
    while run.at(Phase.COLLECTING, Phase.RETRYING, Phase.PAST_DUE):  # until it is paid, or cancelled
        yield from run.through(collect_payment)
        if run.at(Phase.RETRYING):  # declined: try again later, or at once with a new card
            yield from run.through(wait_to_retry)
        if run.at(Phase.PAST_DUE):  # the grace period is over: only a new card or a late payment revives it
            yield from run.through(wait_for_the_customer)
