"""After the work has ended: removing drafts that never became its effect, until no more can arrive."""

from datetime import datetime, timedelta
from typing import Any

from onceward.domain import attention
from onceward.domain.effects import Leftovers
from onceward.domain.records import Doubt
from onceward.domain.work import Work

_STRAY = "stray_draft"


def strays(work: Work[Any], name: str, found: Leftovers) -> Leftovers:
    """All but what the receipt names."""
    effect = work.effects.get(name)
    kept = (effect.receipt or {}).get("id") if effect else None
    return Leftovers([each for each in found.drafts if each != kept], [each for each in found.final if each != kept])


def follow_look(
    work: Work[Any],
    now: datetime,
    *,
    looked_at: datetime,
    removed: list[str],
    remaining: list[str],
    life: timedelta,
    least: timedelta,
) -> None:
    assert work.finished_at
    for draft in removed:
        work.note("draft_removed", now, reference=draft, recovery=True)
    end = work.finished_at + life
    if remaining:
        known = f"The provider holds {', '.join(remaining)}, which came from a draft that this work didn't use."
        check = "Delete or void it there and retry; or abandon, which leaves it there and ends only this check."
        attention.open(work, now, Doubt.INTERVENTION, _STRAY, known=known, check=check)
        work.resume_at(None)
    elif looked_at >= end:
        attention.clear(work, now)
        work.loose_drafts = 0
        work.resume_at(None)
    else:
        work.resume_at(min(now + max(least, now - work.finished_at), end))  # each look is one of the provider's calls
