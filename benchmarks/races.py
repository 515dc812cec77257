"""Side-by-side measures, each from the first request to the bill's time in the sandbox's log."""

import asyncio
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import aiohttp

from benchmarks import peers, sides
from benchmarks.sides import invoices
from onceward.domain.base import Json
from onceward.local.stack import Host, Stack
from onceward.local.waiting import until

type Side = Callable[[], AbstractContextManager[Stack]]

CLIENTS = 32
ROUNDS = 3
STARTER = "/api/invoices"


def submit_all(stack: Stack, items: Sequence[Json], starter: str = STARTER) -> None:
    """A starter that has the invoice's number in its path needs no key."""
    headers = {"Authorization": f"Bearer {stack.sandbox.token('clerk', ['invoices.submit'])}"}

    async def run() -> None:
        async with aiohttp.ClientSession(
            headers=headers, connector=aiohttp.TCPConnector(limit=CLIENTS), raise_for_status=True
        ) as http:

            async def submit(item: Json) -> None:
                key = {} if "{number}" in starter else {"Idempotency-Key": item["number"]}
                async with http.post(stack.url + starter.format_map(item), json=item, headers=key) as reply:
                    await reply.read()

            await asyncio.gather(*map(submit, items))

    asyncio.run(run())


class Bills:
    """Follows the sandbox's log from where it last read."""

    def __init__(self, stack: Stack) -> None:
        self._sandbox, self._after = stack.sandbox, 0
        self._times: dict[str, float] = {}

    def last(self, items: Sequence[Json], seconds: float = 900) -> float:
        def posted() -> bool:
            for bill in self._sandbox.log("xero.bill", after=self._after):
                assert bill["number"] not in self._times, "a duplicate"
                self._after, self._times[bill["number"]] = bill["seq"], bill["at"]
            return all(item["number"] in self._times for item in items)

        until(posted, "the bills", seconds)
        return max(self._times[item["number"]] for item in items)


def warm(stack: Stack, starter: str = STARTER) -> Bills:
    bills = Bills(stack)
    submit_all(stack, first := invoices(20), starter)
    bills.last(first)
    return bills


def _rate(side: Side, count: int, starter: str = STARTER) -> float:
    with side() as stack:
        bills, items, started = warm(stack, starter), invoices(count), time.time()
        submit_all(stack, items, starter)
        return count / (bills.last(items) - started)


def _rate_in_a_batch(host: Host, count: int) -> float:
    with sides.product(host) as stack:
        bills, items, started = warm(stack), invoices(count), time.time()
        stack.client("clerk", "invoices.submit").start("invoices", content=sides.as_csv(items))
        return count / (bills.last(items) - started)


def _race(ours: Side, theirs: Side, count: int) -> Json:
    """The sides take turns, so that a change in the machine's speed falls on both."""
    rounds = [(_rate(ours, count), _rate(theirs, count)) for _ in range(ROUNDS)]
    ratios = sorted(a / b for a, b in rounds)
    rates = [statistics.median(side) for side in zip(*rounds, strict=True)]
    return {"perSecond": rates[0], "theirs": rates[1], "ratio": statistics.median(ratios), "ratios": ratios}


def throughput() -> Json:
    found = _race(partial(sides.product, Host.EMBEDDED), sides.temporal, 400)
    return found | {"target": "at least 2 times Temporal", "met": found["ratio"] >= 2}


def fastest_peers() -> Json:
    rounds = [
        {
            "dbos": _rate(peers.dbos, 1000),
            "restate": _rate(peers.restate, 1000, peers.RESTATE_STARTER),
            "singly": _rate(partial(sides.product, Host.EMBEDDED), 400),
            "batch": _rate_in_a_batch(Host.EMBEDDED, 10_000),
        }
        for _ in range(ROUNDS)
    ]
    return _compared(rounds, {("batch", "dbos"): 2, ("batch", "restate"): 1, ("singly", "dbos"): 1})


def throughput_under_func() -> Json:
    rounds = [
        {
            "plain": _rate(partial(sides.plain, Host.FUNC), 200),
            "singly": _rate(partial(sides.product, Host.FUNC), 200),
            "batch": _rate_in_a_batch(Host.FUNC, 10_000),
        }
        for _ in range(ROUNDS)
    ]
    return _compared(rounds, {("batch", "plain"): 5, ("singly", "plain"): 2})


def _compared(rounds: list[dict[str, float]], targets: dict[tuple[str, str], int]) -> Json:
    ratios = {pair: statistics.median(each[pair[0]] / each[pair[1]] for each in rounds) for pair in targets}
    return {
        "perSecond": {side: statistics.median(each[side] for each in rounds) for side in rounds[0]},
        "ratios": {" to ".join(pair): ratio for pair, ratio in ratios.items()},
        "target": {" to ".join(pair): f"at least {least}" for pair, least in targets.items()},
        "met": all(ratios[pair] >= least for pair, least in targets.items()),
    }


def _latencies(side: Side) -> dict[str, float]:
    samples: dict[str, list[float]] = {"alone": [], "decision": []}
    with side() as stack:
        bills, clerk, approver = (
            warm(stack),
            stack.client("clerk", "invoices.submit"),
            stack.client("approver", "invoices.approve"),
        )
        held = {item["number"]: clerk.start("invoices", item)["approval"] for item in invoices(40, large=True)}
        time.sleep(6)  # for the runs to reach their waits, and the notifications to go out
        for item, (number, approval) in zip(invoices(40), held.items(), strict=True):
            for name, act, wanted in (
                ("alone", partial(clerk.start, "invoices", item), item),
                ("decision", partial(approver.decide, approval), {"number": number}),
            ):
                started = time.time()
                act()
                samples[name].append(1000 * (bills.last([wanted]) - started))
                time.sleep(0.1)
    return {
        f"{name}{cut}Ms": statistics.quantiles(found, n=20)[index]
        for name, found in samples.items()
        for cut, index in (("Median", 9), ("P95", 18))
    }


def latency() -> Json:
    ours, theirs = _latencies(partial(sides.product, Host.EMBEDDED)), _latencies(sides.temporal)
    ratios = {name.removesuffix("Ms"): ours[name] / theirs[name] for name in ours}
    return ours | {
        "theirs": theirs,
        "ratios": ratios,
        "target": "at most half of Temporal's",
        "met": max(ratios.values()) <= 0.5,
    }


def _median_alone(side: Side) -> float:
    with side() as stack:
        bills, clerk, samples = warm(stack), stack.client("clerk", "invoices.submit"), []
        for item in invoices(40):
            started, _ = time.time(), clerk.start("invoices", item)
            samples.append(1000 * (bills.last([item]) - started))
            time.sleep(0.1)
    return statistics.median(samples)


def own_workflow() -> Json:
    own, invoice = (
        _median_alone(partial(app, Host.EMBEDDED)) for app in (partial(sides.other_app, "own"), sides.product)
    )
    return {
        "ms": own,
        "invoiceMs": invoice,
        "ratio": own / invoice,
        "target": "at most 1.2",
        "met": own <= 1.2 * invoice,
    }


def _recovery(side: Side) -> float:
    with side() as stack:
        bills, items = warm(stack), invoices(60)
        stuck = stack.sandbox.fault("swallow", when="before", method="PUT", path="/xero/", times=10**6)
        submit_all(stack, items)
        stuck.wait()
        time.sleep(
            2
        )  # a request that the sandbox read only after the kill would get through, and plain would repeat it
        killed = time.time()
        stack.kill_host()
        stuck.release()
        stack.start_host()
        return bills.last(items) - killed


def recovery() -> Json:
    ours, theirs = _recovery(partial(sides.product, Host.FUNC)), _recovery(partial(sides.plain, Host.FUNC))
    return {
        "seconds": ours,
        "theirs": theirs,
        "ratio": ours / theirs,
        "target": "at most half of plain's",
        "met": ours <= theirs / 2,
    }
