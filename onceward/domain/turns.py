"""Whose turn it is at a provider. Single items and recovery book their calls at once; batches queue to book theirs."""

from dataclasses import dataclass, field
from math import ceil
from typing import TypedDict

from onceward.domain import pacing
from onceward.domain.pacing import DAY, Calendar, Pace

_EARLY = 1
"""A timer can fire this many seconds before its time."""


class Wish(TypedDict):
    step: str
    pace: Pace
    calls: int
    seats: int
    """How many pieces of work can share those calls."""
    gives_way: bool


class Ticket(TypedDict):
    at: float
    is_booked: bool
    """Otherwise `at` is only when to book."""
    paid: int
    """The calls that the calendar holds for it."""
    end: float
    """The calendar's `next`, once those were in it."""
    edition: int


@dataclass
class Turns:
    calendar: Calendar = field(default_factory=pacing.EMPTY.copy)
    queue_end: float = 0
    """What the calendar's `next` would be if all who queue had booked."""
    free_seats: dict[str, tuple[Ticket, int]] = field(default_factory=dict)
    """By step, the latest booking and how many more can share it."""
    paces: dict[str, Pace] = field(default_factory=dict)
    """By step, the limits that it last came with."""
    edition: int = 0
    """Counts changes of the limits, each of which voids all tickets."""

    def ask(self, wish: Wish, now: float, held: Ticket | None = None) -> Ticket:
        """Whoever has waited comes back with the ticket, since the limits may have changed or a pause begun."""
        self._follow_the_settings(wish, now)
        if held is None or held["edition"] != self.edition:
            return self._queue(wish, now) if wish["gives_way"] else self._book(wish, now)
        if held["at"] > now + _EARLY:
            return held
        if held["is_booked"] and self.calendar["paused_until"] <= now + _EARLY:
            return held | {"at": now}
        self._count(-held["paid"])
        return self._book(wish, now)

    def settle(self, pace: Pace, held: Ticket, made: int, now: float) -> None:
        """Takes account of the calls that were really made."""
        if made > held["paid"]:
            self.calendar, _ = pacing.reserve(self.calendar, pace, now, made - held["paid"])
            return
        self._count(made - held["paid"])
        if self.calendar["next"] == held["end"]:  # or the time that is given back would be someone else's
            self.calendar["next"] -= (held["paid"] - made) * pacing.gap(pace)
            if self.queue_end <= held["end"]:
                self.queue_end = 0

    def _book(self, wish: Wish, now: float) -> Ticket:
        shared, seats = self.free_seats.get(wish["step"], (None, 0))
        if shared and seats and shared["at"] > max(now, self.calendar["paused_until"] - _EARLY):
            self.free_seats[wish["step"]] = shared, seats - 1
            return shared | {"paid": 0}
        self.calendar, at = pacing.reserve(self.calendar, wish["pace"], now, wish["calls"])
        ticket = Ticket(at=at, is_booked=True, paid=wish["calls"], end=self.calendar["next"], edition=self.edition)
        self.free_seats[wish["step"]] = ticket, wish["seats"] - 1
        return ticket

    def _queue(self, wish: Wish, now: float) -> Ticket:
        behind_the_queue = self.calendar | {"next": max(self.calendar["next"], self.queue_end)}
        then, at = pacing.reserve(behind_the_queue, wish["pace"], now, wish["calls"])
        if at <= now:
            return self._book(wish, now)
        self.queue_end = then["next"]
        return Ticket(at=at, is_booked=False, paid=0, end=0, edition=self.edition)

    def _count(self, calls: int) -> None:
        self.calendar["day_count"] = max(0, self.calendar["day_count"] + calls)

    def _follow_the_settings(self, wish: Wish, now: float) -> None:
        is_from_0_2 = not self.paces and self.calendar["next"] > now  # whose runs can't use what they booked
        was, self.paces[wish["step"]] = self.paces.get(wish["step"], wish["pace"]), wish["pace"]
        if was == wish["pace"] and not is_from_0_2:
            return
        self.edition, self.queue_end, self.free_seats = self.edition + 1, 0, {}
        self.calendar["next"] = min(self.calendar["next"], now + pacing.BURST * pacing.gap(wish["pace"]))
        if (ahead := self.calendar["day_start"] - now) > 0:  # so today's calls have all been given out
            self.calendar["day_start"] -= ceil(ahead / DAY) * DAY
            self.calendar["day_count"] = was.get("per_day", 0)
