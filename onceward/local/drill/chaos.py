"""Mixed work on two workers, under random kills, outages and lost hints, and one loss of the task hub."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

from onceward.local.drill.runner import AT_ONCE, Runner
from onceward.local.drill.tags import RESERVED
from onceward.local.processes import kill_all

OUTAGES = ("^/notifications", "^/devstore")


def run_chaos(runner: Runner, count: int, chance: random.Random) -> None:
    stack = runner.stack
    stack.workers = 2
    runner.renew_tags({"EMBEDDED_HOST_HINT_LOSS": "0.2"})
    stories = chance.choices(runner.stories, [story.weight for story in runner.stories], k=count)
    reserved = itertools.count(1)
    stories = [story for story in stories if not story.reserved_tag or next(reserved) <= RESERVED]
    outages = [*(path for kit in stack.kits for path in kit.outages), *OUTAGES]
    with ThreadPoolExecutor(4 * AT_ONCE) as pool:
        playing = [pool.submit(runner.play, runner.case(story, "chaos")) for story in stories]
        hub_lost = False
        while (done := sum(future.done() for future in playing)) < len(playing) - AT_ONCE or not hub_lost:
            time.sleep(chance.uniform(1, 5))
            if done >= len(playing) // 3 and not hub_lost:
                stack.lose_task_hub()
                hub_lost = True
            elif chance.random() < 0.4:
                workers = stack.worker_processes()
                kill_all(chance.sample(workers, min(1, len(workers))))
            else:
                rule = {"path": chance.choice(outages), "when": chance.choice(["before", "after"]), "status": 503}
                outage = stack.sandbox.fault(chance.choice(["answer", "drop"]), times=10**6, **rule)
                time.sleep(chance.uniform(0.2, 1.5))
                outage.release()
        for future in playing:
            future.result()
