"""Makes this process's clocks, sleeps and chance follow a virtual loop."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from unittest.mock import patch

import aiohttp.connector
import time_machine

from onceward.testing.loop import VirtualLoop

START = datetime(2027, 1, 4, 9, tzinfo=UTC)

skew: ContextVar[float] = ContextVar("skew", default=0)
"""How many seconds the current worker's clock is ahead."""


@contextmanager
def virtual_time(loop: VirtualLoop, start: datetime, seed: int, pass_time: Callable[[float], object]) -> Iterator[None]:
    """`time.sleep` in the test's own code calls `pass_time`, so code that polls works as it is."""
    origin, real_sleep, owner = round(start.timestamp() * 1e9), time.sleep, threading.current_thread()
    uptime, noise = 1e6, random.Random(seed)

    def sleep(seconds: float) -> None:
        is_the_test = threading.current_thread() is owner and not loop.is_running()
        (pass_time if is_the_test else real_sleep)(seconds)

    with ExitStack() as patches:
        traveller = patches.enter_context(time_machine.travel(start.timestamp(), tick=False))
        for target, name, replacement in (
            (traveller, "time_ns", lambda: origin + round((loop.elapsed + skew.get()) * 1e9)),
            (time, "monotonic", lambda: uptime + loop.elapsed),
            (aiohttp.connector, "monotonic", lambda: loop.elapsed),  # or its idle connections would never expire
            (time, "sleep", sleep),
            (os, "urandom", noise.randbytes),
            (random, "_urandom", noise.randbytes),
        ):
            patches.enter_context(patch.object(target, name, replacement))
        patches.callback(random.setstate, random.getstate())
        random.seed(seed)
        yield
