"""Where each row lives. A record and all its index rows share a partition, so that they commit together."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from onceward.domain.base import digest
from onceward.domain.work import State, Work

SHARDS = ("0", "1", "2", "3")
END = "~"
"""Sorts after every character that a key is made of."""

_LAST_MILLISECOND = 10**14 - 1


@lru_cache(maxsize=4096)
def shard(name: str) -> str:
    return SHARDS[int(digest(name)[:8], 16) % len(SHARDS)]


def stamp(moment: datetime) -> str:
    return f"{int(moment.timestamp() * 1000):014}"


def newest_first(moment: datetime) -> str:
    return f"{_LAST_MILLISECOND - int(stamp(moment)):014}"


def record(work_id: str) -> str:
    return f"work|{work_id}"


def attachment(work_id: str, name: str) -> str:
    return f"part|{work_id}|{name}"


def reminders(before: datetime | None = None) -> str:
    return f"due|{stamp(before) if before else ''}"


def listing(scenario: str, state: State | None = None) -> str:
    return f"list|{scenario}|" + (f"{list(State).index(state)}|" if state else "")


def place(group: str, index: int, row: int) -> str:
    """What a member keeps in its `groups`."""
    return f"{group}|{index:05}|{row}"


def members(group: str) -> str:
    return f"member|{group}|"


def work_id_in(index_key: str) -> str:
    return index_key.rpartition("|")[2]


def index(work: Work[Any]) -> set[str]:
    """A record's index rows are a function of the record, so a commit writes just the difference."""
    keys = set() if work.purged else {f"{listing(work.scenario, work.state)}{_rank(work)}|{work.id}"}
    if work.filed:
        keys.add(f"{reminders(work.filed)}|{work.id}")
    if not work.succeeded:  # a group counts its successes by subtraction
        keys.update(f"{members(place)}{work.state}|{work.phase}|{work.id}" for place in work.groups)
    return keys


def _rank(work: Work[Any]) -> str:
    """The oldest doubt, the nearest deadline, or the newest of the rest comes first."""
    if work.attention:
        return stamp(work.attention.since)
    if work.state is State.WAITING and work.open_approval:
        return stamp(work.open_approval.deadline)
    return newest_first(work.finished_at or work.created_at)
