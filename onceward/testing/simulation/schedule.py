"""What goes wrong in one run, and when. All of it follows from the seed."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from onceward.testing.wire import Channel

MINUTE, HOUR, DAY = 60, 3600, 86_400
MAX_FAULTS = 6
_LONGEST_TROUBLE = 36 * HOUR
_SPANS = {0: 3, 3: 3, 20: 3, 45: 4, 100: 4, 400: 4, 2000: 3, 4000: 2, 5 * HOUR: 1.5, 30 * HOUR: 0.5}
"""Seconds, with their weights. They lie on both sides of every timeout, lease and key window."""
_LONGEST_OUTAGE = {Channel.LEDGER: 4000, Channel.ENGINE: 4000, Channel.PROVIDER: 30 * HOUR}


class Kind(StrEnum):
    KILLED_BEFORE = "killed before"
    KILLED_AFTER = "killed after"
    PAUSED_BEFORE = "paused before"
    PAUSED_AFTER = "paused after"
    REQUEST_LOST = "request lost"
    REPLY_LOST = "reply lost"
    DELIVERED_LATE = "delivered late"
    REPLY_LATE = "reply late"
    UNREADABLE = "unreadable reply"
    OUTAGE = "outage"
    THROTTLED = "429s"
    HINT_LOST = "hint lost"
    REPEATED = "delivered twice"
    HUB_LOST = "task hub lost"
    RESTORED = "ledger restored"
    CANCELLED = "cancel"
    CORRECTED = "correction"


_EVERYWHERE = (Channel.PROVIDER, Channel.PROVIDER, Channel.LEDGER, Channel.ENGINE)
_KINDS: dict[Kind, tuple[float, tuple[Channel, ...]]] = {
    Kind.KILLED_BEFORE: (2, _EVERYWHERE),
    Kind.KILLED_AFTER: (3, _EVERYWHERE),
    Kind.PAUSED_BEFORE: (2, (Channel.LEDGER,)),
    Kind.PAUSED_AFTER: (2, (Channel.LEDGER,)),
    Kind.REQUEST_LOST: (2, _EVERYWHERE),
    Kind.REPLY_LOST: (3, _EVERYWHERE),
    Kind.DELIVERED_LATE: (6, _EVERYWHERE),
    Kind.REPLY_LATE: (1, (Channel.PROVIDER,)),
    Kind.UNREADABLE: (2, (Channel.PROVIDER,)),
    Kind.OUTAGE: (6, _EVERYWHERE),
    Kind.THROTTLED: (2, (Channel.PROVIDER,)),
    Kind.HINT_LOST: (1, (Channel.ENGINE,)),
    Kind.REPEATED: (1, (Channel.ENGINE,)),
    Kind.HUB_LOST: (1, _EVERYWHERE),
    Kind.RESTORED: (1.5, _EVERYWHERE),
    Kind.CANCELLED: (1.5, _EVERYWHERE),
    Kind.CORRECTED: (2, _EVERYWHERE),
}
"""Each with its weight, and where it can strike."""
_LASTING = (
    *(Kind.PAUSED_BEFORE, Kind.PAUSED_AFTER, Kind.DELIVERED_LATE, Kind.REPLY_LATE),
    *(Kind.OUTAGE, Kind.THROTTLED, Kind.REPEATED, Kind.RESTORED),
)


@dataclass(frozen=True)
class Fault:
    kind: Kind
    channel: Channel
    after: int
    """It strikes the first call that suits it, once this many have been made."""
    seconds: int = 0
    writes_only: bool = False
    follows_a_ruling: bool = False
    """It waits until an operator has answered."""


@dataclass(frozen=True)
class Schedule:
    seed: int
    faults: tuple[Fault, ...] = ()
    skew: int = 0
    """How many seconds the second worker's clock is ahead."""

    @classmethod
    def drawn(cls, seed: int, calls: int, sends: Sequence[int]) -> Schedule:
        """A run without faults makes `calls`, and writes to a provider after each number of them in `sends`.

        Half of all schedules begin at such a write, and most faults come soon after another, in its recovery.
        """
        chance, faults = random.Random(f"schedule {seed}"), list[Fault]()
        at_a_send = bool(sends) and chance.random() < 0.5
        after = chance.choice(sends) if at_a_send else chance.randrange(calls)
        for kind in chance.choices(
            list(_KINDS), [each[0] for each in _KINDS.values()], k=chance.randint(2, MAX_FAULTS)
        ):
            channel = _KINDS[kind][1][0] if at_a_send and not faults else chance.choice(_KINDS[kind][1])
            longest = min(_LONGEST_OUTAGE[channel], _LONGEST_TROUBLE - sum(fault.seconds for fault in faults))
            seconds = min(chance.choices(list(_SPANS), list(_SPANS.values()))[0], longest) * (kind in _LASTING)
            is_late = bool(faults) and chance.random() < 0.15
            faults.append(Fault(kind, channel, after, seconds, not is_late and chance.random() < 0.6, is_late))
            after = chance.choices([after + chance.randrange(5), chance.randrange(2 * calls)], [3, 1])[0]
        return cls(seed, tuple(faults), chance.choice([0, 0, -30, -2, 2, 30]))

    def simpler(self) -> Iterator[Schedule]:
        """The simplest first."""
        for place in range(len(self.faults)):
            others = self.faults[:place] + self.faults[place + 1 :]
            for sooner in range(8):  # without it the later ones come after fewer calls
                moved = (
                    replace(each, after=max(0, each.after - sooner)) if each.after >= self.faults[place].after else each
                    for each in others
                )
                yield replace(self, faults=tuple(moved))
        if self.skew:
            yield replace(self, skew=0)
        for place, fault in enumerate(self.faults):
            for seconds in (span for span in _SPANS if span < fault.seconds):
                yield replace(
                    self, faults=(*self.faults[:place], replace(fault, seconds=seconds), *self.faults[place + 1 :])
                )
