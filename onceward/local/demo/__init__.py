"""A story for each scenario, judged on the sandbox's own log."""

from collections.abc import Callable

from onceward.local.demo import articles, incidents, invoices, orders, subscriptions, tenants
from onceward.local.demo.verdict import Verdict
from onceward.local.stack import BRISK, Stack

SETTINGS = BRISK | {
    "ONCEWARD_BILLING_GRACE": "2",
    "ONCEWARD_SEARCH_COALESCE": "0.2",
    "ONCEWARD_SEARCH_TIMEOUT": "1",
    "ONCEWARD_ORDERS_TIMEOUT": "1",
    "ONCEWARD_XERO_CALLS_PER_MINUTE": "600",
}
STORIES = (invoices, tenants, subscriptions, articles, incidents, orders)


def tell_all(stack: Stack, say: Callable[[str], object]) -> list[Verdict]:
    verdicts = []
    for story in STORIES:
        say(f"\n{story.__name__.rpartition('.')[2].title()}")
        verdicts.append(story.tell(stack, say))
        stack.sandbox.reset()
    return verdicts
