from activities.orders import orders, publish, review
from onceward import Run, Steps


@orders.orchestrator
def order(run: Run) -> Steps[str]:
    yield from run.do(review)  # a rejection, an expiry or a withdrawal ends the work here
    yield from run.do(publish)
    return "sent"
