"""Doubt, by name: how work enters the attention queue, and leaves it by itself."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from onceward.domain.records import Attention, Doubt, Resolution
from onceward.domain.work import Work

UNREACHABLE = "provider_unreachable"
MAX_KNOWN = 2000


def open(  # noqa: A001
    work: Work[Any],
    now: datetime,
    kind: Doubt,
    reason: str,
    *,
    known: str,
    check: str,
    resolutions: Sequence[Resolution] = (Resolution.RETRY,),
    effect: str | None = None,
) -> None:
    """Puts the work in the queue. A person is told once, however often the same doubt is found again.

    `abandon` is always on offer too, so that every stop has a way out.
    """
    known, offered = known[:MAX_KNOWN], list(dict.fromkeys([*resolutions, Resolution.ABANDON]))
    if work.attention and (work.attention.reason, work.attention.effect) == (reason, effect):
        work.attention.known, work.attention.resolutions = known, offered
        return
    if work.attention and work.attention.effect and effect and work.attention.effect != effect and _is_open(work):
        return  # of effects in parallel, one at a time is put before a person
    item_id = f"{work.id}.{work.seq + 1}"
    work.attention = Attention(
        id=item_id, kind=kind, reason=reason, known=known, check=check, resolutions=offered, effect=effect, since=now
    )
    work.note("attention", now, reason=reason, note=known, key=work.effects[effect].key if effect else None)
    work.notify("attention.required", item_id, now, attentionId=item_id, kind=kind, reason=reason)


def _is_open(work: Work[Any]) -> bool:
    return bool(work.progress and work.attention and work.attention.effect in work.progress.current)


def unreachable(work: Work[Any], now: datetime, known: str, effect: str | None = None) -> None:
    """The app keeps trying, so this leaves by itself once the provider answers. Any other reason outranks it."""
    if work.attention is None or work.attention.reason == UNREACHABLE:
        check = "Check the provider's status, and the app's credentials for it with `onceward doctor`."
        open(work, now, Doubt.INTERVENTION, UNREACHABLE, known=known, check=check, effect=effect)


def clear(work: Work[Any], now: datetime, *only: str) -> None:
    """The answer turned up by itself. With `only`, an item for any other reason stays."""
    if work.attention and (not only or work.attention.reason in only):
        work.note("attention_cleared", now, reason=work.attention.reason)
        work.attention = None
