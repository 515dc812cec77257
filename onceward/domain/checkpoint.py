"""The only thing that crosses the engine: ids, codes and times."""

from typing import NotRequired, TypedDict

HINT = "wake"


class Checkpoint(TypedDict):
    """Where work stood when the ledger was last read. It steers the run and authorises nothing."""

    work_id: str
    run: int
    version: int
    phase: str
    over: bool
    """Nothing is left to do, or another run has taken the work over."""
    wake_at: float | None
    """When to go on, in seconds since 1970: 0 for at once, None for only on a hint."""
    throttled: bool
    is_a_member: NotRequired[bool]
    """Of a batch, or of other work's children."""
    is_recovering: NotRequired[bool]
    calls: NotRequired[int]
    """How many the activity made to a paced provider."""
    unpaced: NotRequired[str]
    """A step that has no more calls to make, and so needs no turn."""
    only_reads: NotRequired[bool]
    """Asks an activity for a fresh checkpoint, and nothing else."""
    ended: NotRequired[bool]
    outcomes: NotRequired[dict[str, str] | None]
    marks: NotRequired[list[int]]
    children: NotRequired[list[Checkpoint]]
    """Work that the activity admitted, for the orchestrator to start."""


def instance_id(work_id: str, run: int) -> str:
    return f"{work_id}-{run}"


def kind_of(work_id: str) -> str:
    """The name of its workflow, and so of its orchestrator."""
    return work_id.partition("-")[0]
