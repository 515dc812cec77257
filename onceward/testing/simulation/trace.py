"""What happened in one run, as a short timeline."""

import time
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby

MAX_LINES = 50


@dataclass
class Trace:
    lines: list[tuple[float, str, str]] = field(default_factory=list)

    def add(self, who: str, what: str) -> None:
        self.lines.append((time.monotonic(), who, what))

    def told(self) -> list[str]:
        """A line that comes again before anything new has happened is only counted."""
        start, kept = self.lines[0][0] if self.lines else 0, list[tuple[float, str, str]]()
        for line in sorted(self.lines):
            recent = [index for index, (_, *said) in enumerate(kept) if tuple(said) == line[1:]][-1:]
            is_a_round = recent and line[1] == "ledger" and len({each[1:] for each in kept[recent[0] :]}) <= 3
            kept.insert(recent[0] + 1 if is_a_round else len(kept), line)
        told = []
        for (who, what), same in groupby(kept, key=lambda line: line[1:]):
            times = [at for at, _, _ in same]
            again = f" ({len(times)} times, until {_clock(times[-1] - start)})" if len(times) > 1 else ""
            told.append(f"{_clock(times[0] - start):>16}  {who:<8} {what}{again}")
        half = MAX_LINES // 2
        return told if len(told) <= MAX_LINES else [*told[:half], f"… {len(told) - MAX_LINES} more", *told[-half:]]


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
