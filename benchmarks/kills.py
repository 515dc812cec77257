"""What the guards buy: each side is killed once Xero has committed its bills, and before it has heard so."""

import time
from functools import partial

from benchmarks import peers, sides
from benchmarks.races import STARTER, Side, submit_all, warm
from onceward.domain.base import Json
from onceward.local.stack import Host
from onceward.local.waiting import until

COUNT = 20
QUIET_SECONDS = 10


def _duplicates(side: Side, commits_by: str = "POST", starter: str = STARTER) -> int:
    with side() as stack:
        bills, items, sandbox = warm(stack, starter), sides.invoices(COUNT), stack.sandbox
        before = len(sandbox.log("xero.bill"))
        sandbox.turn(xero_key_window=0)  # as after an outage of six minutes
        held = sandbox.fault("hold", method=commits_by, path="/xero/api", times=10**6)
        submit_all(stack, items, starter)
        bills.last(items)
        stack.kill_host()
        held.release()
        recovery, seen = sandbox.fault("count", path="/xero/api", times=10**6), 0
        stack.start_host()
        until(lambda: recovery.hits, "the recovery to begin", 300)
        while seen < (seen := recovery.hits):
            time.sleep(QUIET_SECONDS)
        return len(sandbox.log("xero.bill")) - before - COUNT


def kills() -> Json:
    found = {
        "onceward": _duplicates(partial(sides.product, Host.FUNC)),
        "plain": _duplicates(partial(sides.plain, Host.FUNC), "PUT"),
        "dbos": _duplicates(peers.dbos),
        "restate": _duplicates(peers.restate, starter=peers.RESTATE_STARTER),
    }
    return {"bills": COUNT, "duplicates": found, "target": "none of ours", "met": not found["onceward"]}
