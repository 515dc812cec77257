"""Times at which calls to a provider stay inside its limits."""

from math import inf
from typing import NotRequired, TypedDict

BURST = 6
DAY = 86_400
LONGEST_SHARED_PAUSE = 300
"""After this one call tries again, so that no single answer can stop all work."""


class Pace(TypedDict):
    """A provider's rate limits. Effects that name the same `provider` share them."""

    provider: str
    per_minute: int
    per_day: NotRequired[int]


class Calendar(TypedDict):
    next: float
    """The slot that the next call would get if no burst were allowed."""
    paused_until: float
    day_start: float
    day_count: int


EMPTY = Calendar(next=0, paused_until=0, day_start=0, day_count=0)


def gap(pace: Pace) -> float:
    """Seconds between calls, once the burst has been used."""
    return 60 / (pace["per_minute"] - burst(pace) + 1)


def reserve(calendar: Calendar, pace: Pace, now: float, calls: int = 1) -> tuple[Calendar, float]:
    """The calendar with some more calls in it, and their time."""
    if calendar["paused_until"] > now + DAY:
        calendar = EMPTY  # no pause is that long, so every time in it is wrong
    slot = now
    for _ in range(calls):
        calendar, slot = _reserve_one(calendar, pace, now)
    return calendar, slot


def pause(calendar: Calendar, until: float, now: float) -> Calendar:
    """The provider told one caller to wait, which holds for all of them."""
    return calendar | {"paused_until": max(calendar["paused_until"], min(until, now + LONGEST_SHARED_PAUSE))}


def burst(pace: Pace) -> int:
    return min(BURST, pace["per_minute"])


def _reserve_one(calendar: Calendar, pace: Pace, now: float) -> tuple[Calendar, float]:
    """No minute holds more than `per_minute`."""
    slot = max(now, calendar["paused_until"], calendar["next"] - (burst(pace) - 1) * gap(pace))
    day_start, day_count = calendar["day_start"], calendar["day_count"]
    if day_count >= pace.get("per_day", inf):
        slot = max(slot, day_start + DAY)
    if slot >= day_start + DAY:
        day_start, day_count = slot, 0
    slot = max(slot, day_start)
    following = max(calendar["next"], slot) + gap(pace)
    return calendar | {"next": following, "day_start": day_start, "day_count": day_count + 1}, slot
