"""When cycles fall due. Each is counted from the anchor, so a short month doesn't pull later ones forward."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

INTERVAL = r"^(day|week|month|year|P[1-9][0-9]?[DWMY]|PT[1-9][0-9]?[HS])$"
_NAMED = {"day": "P1D", "week": "P1W", "month": "P1M", "year": "P1Y"}
_UNITS = {
    "Y": relativedelta(years=1),
    "M": relativedelta(months=1),
    "W": relativedelta(weeks=1),
    "D": relativedelta(days=1),
    "H": relativedelta(hours=1),
    "S": relativedelta(seconds=1),
}


@dataclass(frozen=True)
class Schedule:
    anchor: date
    interval: str
    zone: tzinfo = UTC

    def due(self, number: int) -> datetime:
        """Cycle 0 is due at midnight on the anchor date. Days follow the zone's calendar; hours are elapsed time."""
        period, start = _NAMED.get(self.interval, self.interval), datetime.combine(self.anchor, time(), self.zone)
        later = _UNITS[period[-1]] * (int(re.sub(r"\D", "", period)) * number)
        return start.astimezone(UTC) + later if "T" in period else (start + later).astimezone(UTC)

    @property
    def length(self) -> timedelta:
        """Whatever the clocks do meanwhile."""
        plain = replace(self, zone=UTC)
        return plain.due(1) - plain.due(0)

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def current(self, now: datetime) -> int:
        """The cycle whose period holds `now`; -1 before the anchor."""
        bound = 1
        while self.due(bound) <= now:
            bound *= 2
        return bisect_right(range(bound), now, key=self.due) - 1

    def first(self, now: datetime) -> int:
        """The first cycle due today or later."""
        current = self.current(now)
        return current if current >= 0 and self.day_of(self.due(current)) == self.day_of(now) else current + 1

    def after(self, number: int, now: datetime) -> int:
        """Periods that began and ended while a cycle was open are skipped. The one that is running is charged."""
        return max(number + 1, self.current(now))
