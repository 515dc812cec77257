from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from onceward.kit import Actor, Json, Scene, Story, left_with_its_tag


def invoice(number: str, payable: str) -> Json:
    this_year = f"{datetime.now(UTC).year}-01-01"  # not today's date, which may change before a request is repeated
    return {"supplier": "Acme Ltd", "number": number, "issued": this_year, "currency": "EUR", "payable": payable}


def _post(actor: Actor) -> None:
    actor.wait(actor.start("invoices", invoice(actor.tag, "10.00")))


def _review(decision: str, actor: Actor) -> None:
    work_id = actor.start("invoices", invoice(actor.tag, "9000.00"))
    actor.decide(work_id, decision)
    actor.wait(work_id)


def _describe(payable: str, actor: Actor) -> None:
    corrected = invoice(actor.tag, payable) | {"description": "Desks"}
    actor.until(lambda: actor.requester.start("invoices", corrected, f"{actor.tag} corrected"))


def _batch(actor: Actor) -> None:
    actor.wait(actor.start("invoices", [invoice(f"{actor.tag}-{n}", f"{n}.00") for n in (1, 2)]))


def _bill(entry: Json) -> str | None:
    return f"bill of {entry['total']}" if entry["event"] == "xero.bill" else None


def _story(name: str, play: Callable[[Actor], None], *totals: str, **more: Any) -> Story:
    bills = [f"bill of {total}" for total in totals]
    knobs = {"xero_calls_per_minute": 0, "xero_key_window": 0}  # a request that comes late has outlived its key
    return Story(
        name, "invoices", play, lambda _: bills, _bill, left_with_its_tag, knobs=knobs, survives_restore=True, **more
    )


_KILLED = Scene(
    "A large invoice is approved. Xero posts the bill, and the worker is killed before it hears so.",
    "killed after",
    "POST xero",
)
_LOST = Scene(
    "Two invoices come in one batch. Xero's reply about one is lost, so Xero is asked.", "reply lost", "POST xero"
)

STORIES = [
    _story("invoice", _post, "10.00", weight=30, correct=partial(_describe, "10.00")),
    _story("approved", partial(_review, "approve"), "9000.00", scene=_KILLED, correct=partial(_describe, "9000.00")),
    _story("rejected", partial(_review, "reject"), correct=partial(_describe, "9000.00")),
    _story("batch", _batch, "1.00", "2.00", scene=_LOST),
]
