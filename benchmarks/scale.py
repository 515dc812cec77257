"""How cost grows with the size of a batch, and with the work that waits."""

import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import sides
from benchmarks.counts import storage_cost
from benchmarks.races import Bills
from benchmarks.sides import invoices
from onceward.domain.base import Json
from onceward.local.apps import BUNDLED
from onceward.local.client import Client
from onceward.local.drill.runner import Runner
from onceward.local.drill.story import Story
from onceward.local.drill.tags import Tags
from onceward.local.kits import kits_of
from onceward.local.stack import Host, Stack
from onceward.local.waiting import until


def seconds(action: Callable[[], object], tries: int = 1) -> float:
    """The best of some tries."""
    times = []
    for _ in range(tries):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def _command(*words: object) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True, cwd=BUNDLED)


def _csv(stack: Stack, items: list[dict[str, str]]) -> Path:
    path = stack.data / "batch.csv"
    path.write_bytes(sides.as_csv(items))
    return path


def _submit(clerk: Client, file: Path) -> Json:
    return clerk.start("invoices", files=[("file", (file.name, file.read_bytes()))])


def _batch(count: int) -> Json:
    with sides.product(Host.EMBEDDED) as stack:
        items, clerk = invoices(count), stack.client("clerk", "invoices.submit")
        file = _csv(stack, items)
        check = seconds(_command("-m", "onceward", "invoices", "check", file, "--json"))
        started = time.time()
        work_id = _submit(clerk, file)["workId"]
        acknowledged = time.time() - started
        each = (Bills(stack).last(items, 3600) - started) / count
        memory = max(process.memory_info().rss for process in stack.worker_processes())
        clerk.wait(work_id, "done", seconds=600)
        pages = [
            "work",
            "approvals",
            f"work/{work_id}",
            f"work?key={items[0]['number']}",
            "console",
            "console/work",
            f"console/work/{work_id}",
        ]
        reads = {
            re.sub(r"batch-\w+|=.*", "…", page): 1000 * seconds(partial(clerk.http.get, page), 3) for page in pages
        }
        for verb in (["list"], ["status", work_id]):
            reads[f"onceward {verb[0]}"] = 1000 * seconds(_command("-m", "onceward", *verb, "--data", stack.data), 2)
        return {
            "checkSeconds": check,
            "acknowledgedSeconds": acknowledged,
            "msPerInvoice": 1000 * each,
            "longestHistory": clerk.http.get(f"{stack.url}/admin/host/status").json()["longestHistory"],
            "runsReplaced": Counter(re.findall(r"action=(\w+)", stack.log("host").read_text()))["run_replaced"],
            "workerMb": memory / 2**20,
            "readsMs": reads,
        }


def batch() -> Json:
    small, large = _batch(1000), _batch(10_000)
    held = {
        "acknowledged within twice check": large["acknowledgedSeconds"] <= 2 * large["checkSeconds"],
        "time per invoice within 1.25 times": large["msPerInvoice"] <= 1.25 * small["msPerInvoice"],
        "no history over 500": large["longestHistory"] <= 500,
        "no run replaced": not large["runsReplaced"],
        "worker under 300 MB": large["workerMb"] < 300,
    }
    return {"of1000": small, "of10000": large, "target": held, "met": all(held.values())}


def _idle_minute(count: int) -> int:
    with sides.product(Host.EMBEDDED, {"ONCEWARD_HOUSEKEEPING_SCHEDULE": "2 * * * * *"}, storage_faults=True) as stack:
        _submit(stack.client("clerk", "invoices.submit"), _csv(stack, invoices(count, large=True)))
        until(lambda: len(stack.sandbox.state("notification")) == count, "every approval request", 3600)
        time.sleep(20 + (3.5 - time.time() - 20) % 5)  # past the last reminders, and between two sweeps
        return storage_cost(stack.sandbox, partial(time.sleep, 60))["requests"]


def idle() -> Json:
    few, many = _idle_minute(100), _idle_minute(10_000)
    return {"requestsWith100": few, "requestsWith10000": many, "target": "the same", "met": many <= few}


def scenarios() -> Json:
    """Each of the drill's stories with no fault, 3 and then 30 at once. The times include the actors' polling."""
    tags, kits, found = Tags(), kits_of(BUNDLED), {}
    stories = [story for kit in kits for story in kit.stories]
    with sides.product(Host.EMBEDDED, tags.settings(kits)) as stack, ThreadPoolExecutor(30) as pool:
        runner = Runner(stack, stories, tags, lambda _: None)

        def play(story: Story, count: int) -> None:
            list(pool.map(runner.play, [runner.case(story) for _ in range(count)]))

        for story in stories:
            play(story, 1)
            found[story.name] = {f"secondsFor{count}": seconds(partial(play, story, count)) for count in (3, 30)}
        assert not any(case.stuck or case.stopped for case in runner.cases)
    return found


def import_time() -> Json:
    bare = seconds(_command("-c", "import azure.durable_functions as df; df.DFApp()"), 7)
    ours = seconds(_command("-c", "import function_app"), 7)
    return {
        "seconds": ours,
        "bare": bare,
        "ratio": ours / bare,
        "target": "within 3 times a bare app",
        "met": ours <= 3 * bare,
    }
