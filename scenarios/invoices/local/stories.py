from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

from onceward.kit import Actor, Json, Scene, Story, left_with_its_tag

SMALL, OTHER, LARGE = 1000, 2000, 9000
_E_INVOICE = Path(__file__).with_name("e-invoice.xml")
_EFFECTS = {"xero.bill": "bill", "xero.credit_note": "credit note", "xero.attachment": "attachment"}


def invoice(number: str, payable: str) -> Json:
    """Its date is last year's, and not today's, which may change before a request is repeated."""
    issued = date(datetime.now(UTC).year, 1, 1) - timedelta(days=crc32(number.encode()) % 300)
    return {"supplier": "Acme Ltd", "number": number, "issued": str(issued), "currency": "EUR", "payable": payable}


def _amount(actor: Actor, about: int) -> str:
    """Each case has its own, or their invoices would be held as likely duplicates."""
    return f"{about + Decimal(actor.tag.rpartition('x')[2]) / 100:.2f}"


def _own(actor: Actor, about: int) -> Json:
    return invoice(actor.tag, _amount(actor, about))


def _post(actor: Actor) -> None:
    actor.wait(actor.start("invoices", _own(actor, SMALL)))


def _review(decision: str, actor: Actor, **more: str) -> None:
    work_id = actor.start("invoices", _own(actor, LARGE) | more)
    actor.decide(work_id, decision)
    actor.wait(work_id)


def _describe(about: int, actor: Actor) -> None:
    described = _own(actor, about) | {"description": "Desks"}
    actor.until(lambda: actor.requester.start("invoices", described, f"{actor.tag} corrected"))


def _batch(actor: Actor) -> None:
    rows = [_own(actor, about) | {"number": actor.tag + letter} for about, letter in ((SMALL, "a"), (OTHER, "b"))]
    actor.wait(actor.start("invoices", rows))


def _send_a_file(actor: Actor) -> None:
    content = _E_INVOICE.read_text(encoding="utf-8").format_map(_own(actor, SMALL))
    actor.wait(actor.until(lambda: actor.requester.start("invoices", key=actor.tag, content=content))["workId"])


def _correct(actor: Actor) -> None:
    _post(actor)
    correction = _own(actor, OTHER) | {"type": "correction"}
    work_id = actor.until(lambda: actor.requester.start("invoices", correction, f"{actor.tag} again"))["workId"]
    actor.decide(work_id)
    actor.wait(work_id)


def _effect(entry: Json) -> str | None:
    name = _EFFECTS.get(entry["event"])
    return f"{name} of {entry['total']}" if name and "total" in entry else name


def _named(effects: tuple[tuple[str, int | None], ...], actor: Actor) -> list[str]:
    return [f"{name} of {_amount(actor, about)}" if about else name for name, about in effects]


def _story(name: str, play: Callable[[Actor], None], *effects: tuple[str, int | None], **more: Any) -> Story:
    knobs = {"xero_calls_per_minute": 0, "xero_key_window": 0}  # a request that comes late has outlived its key
    expected = partial(_named, effects)
    return Story(
        name, "invoices", play, expected, _effect, left_with_its_tag, knobs=knobs, survives_restore=True, **more
    )


_KILLED = Scene(
    "A large invoice is approved. Xero posts the bill, and the worker is killed before it hears so.",
    "killed after",
    "POST xero",
)
_LOST = Scene(
    "Two invoices come in one batch. Xero's reply about one is lost, so Xero is asked.", "reply lost", "POST xero"
)
_ORIGINAL = "bill", SMALL

STORIES = [
    _story("invoice", _post, ("bill", SMALL), weight=30, correct=partial(_describe, SMALL)),
    _story("approved", partial(_review, "approve"), ("bill", LARGE), scene=_KILLED, correct=partial(_describe, LARGE)),
    _story("rejected", partial(_review, "reject"), correct=partial(_describe, LARGE)),
    _story("batch", _batch, ("bill", SMALL), ("bill", OTHER), scene=_LOST),
    _story("credit note", partial(_review, "approve", type="credit note"), ("credit note", LARGE), weight=5),
    _story("attachment", _send_a_file, ("bill", SMALL), ("attachment", None), weight=5),
    _story(
        "correction",
        _correct,
        *(_ORIGINAL, ("credit note", SMALL), ("bill", OTHER)),
        unreviewed=partial(_named, (_ORIGINAL,)),
        weight=5,
    ),
]
