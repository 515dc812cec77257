"""Hands out times at which calls to a provider stay inside its limits."""

from typing import TypedDict

from onceward.domain.checkpoint import Pace

BURST = 6
DAY = 86_400
LONGEST_SHARED_PAUSE = 300
"""After this one call tries again, so that no single answer can stop all work."""


class Calendar(TypedDict):
    next: float
    """The slot that the next call would get if no burst were allowed."""
    paused_until: float
    day_start: float
    day_count: int


EMPTY = Calendar(next=0, paused_until=0, day_start=0, day_count=0)


def reserve(calendar: Calendar, pace: Pace, now: float, calls: int = 1) -> tuple[Calendar, float]:
    """The calendar with some more calls in it, and their time."""
    if calendar["paused_until"] > now + DAY:
        calendar = EMPTY  # no pause is that long, so every time in it is wrong
    slot = now
    for _ in range(calls):
        calendar, slot = _reserve_one(calendar, pace, now)
    return calendar, slot


def confirm(calendar: Calendar, pace: Pace, now: float, calls: int) -> tuple[Calendar, float]:
    """For calls whose time has come: now, or a new time if a pause has begun since they were given theirs."""
    if calendar["paused_until"] <= now + 1:  # a timer can fire a second early
        return calendar, now
    return reserve(calendar | {"day_count": max(0, calendar["day_count"] - calls)}, pace, now, calls)


def pause(calendar: Calendar, until: float, now: float) -> Calendar:
    """The provider told one caller to wait, which holds for all of them."""
    return calendar | {"paused_until": max(calendar["paused_until"], min(until, now + LONGEST_SHARED_PAUSE))}


def _reserve_one(calendar: Calendar, pace: Pace, now: float) -> tuple[Calendar, float]:
    """No minute holds more than `per_minute`."""
    burst = min(BURST, pace["per_minute"])
    gap = 60 / (pace["per_minute"] - burst + 1)
    slot = max(now, calendar["paused_until"], calendar["next"] - (burst - 1) * gap)
    day_start, day_count = calendar["day_start"], calendar["day_count"]
    if day_count >= pace["per_day"]:
        slot = max(slot, day_start + DAY)
    if slot >= day_start + DAY:
        day_start, day_count = slot, 0
    slot = max(slot, day_start)
    following = max(calendar["next"], slot) + gap
    return calendar | {"next": following, "day_start": day_start, "day_count": day_count + 1}, slot
