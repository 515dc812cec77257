"""The stories of the six workflows, failure and clean-up paths included."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from onceward.domain.base import Json
from onceward.local.drill.story import Actor, Story
from onceward.local.sandbox.cms import notice

_DEPLOYED = ["group", "deployment"]


def _invoice(number: str, payable: str) -> Json:
    return {"supplier": "Acme Ltd", "number": number, "issued": "2026-01-05", "currency": "EUR", "payable": payable}


def _post(actor: Actor) -> None:
    actor.wait(actor.start("invoices", _invoice(actor.tag, "10.00")))


def _review(decision: str, actor: Actor) -> None:
    work_id = actor.start("invoices", _invoice(actor.tag, "9000.00"))
    actor.decide(work_id, decision)
    actor.wait(work_id)


def _batch(actor: Actor) -> None:
    actor.wait(actor.start("invoices", [_invoice(f"{actor.tag}-{n}", f"{n}.00") for n in (1, 2)]))


def _bill(entry: Json) -> str | None:
    return f"bill of {entry['total']}" if entry["event"] == "xero.bill" else None


def _onboard(prefix: str, actor: Actor, *wanted: str) -> str:
    work_id = actor.start("tenants", {"name": prefix + actor.tag, "region": "westeurope"})
    actor.wait(work_id, "watching", *wanted)
    return work_id


def _cancel(actor: Actor) -> None:
    work_id = _onboard("off", actor, "deploying")
    actor.until(lambda: actor.requester.call("POST", f"tenants/{work_id}/cancel", json={"reason": "Not wanted."}))
    actor.wait(work_id, "watching")


def _arm(entry: Json) -> str | None:
    if entry["event"] == "arm.delete" and (entry["premature"] or entry["foreign"] or entry["needed_by"]):
        return f"unsafe delete of {entry['id']}"
    if entry["event"] == "arm.deploy" and entry["id"].endswith("/onboarding"):
        return "deployment"
    if entry["event"] in ("arm.create", "arm.update") and "/providers/" not in entry["id"]:
        return "group"
    return "activation" if entry["event"] == "activation" else None


def _left(actor: Actor, inventory: dict[str, Json]) -> Iterator[str]:
    return (f"leftover {key}" for key in inventory if actor.tag in key)


def _cleaned_up(name: str, play: Callable[[Actor], object], prefix: str) -> Story:
    knobs = {"arm_fail": ["rg-bad.*storageAccounts"], "arm_lingers": ["psql-bad[^/]*$", "vnet-off[^/]*$"]}
    return Story(name, "tenants", play, lambda _: _DEPLOYED, _arm, _left, key_prefix=prefix, knobs=knobs, weight=1)


def _subscribe(method: str, actor: Actor) -> None:
    plan = {"amount": "5", "currency": "EUR", "interval": "year", "anchor": str(datetime.now(UTC).date()), "cycles": 1}
    work_id = actor.start("subscriptions", plan | {"customer": f"cus_{actor.tag}", "paymentMethod": method})
    if method != "pm_card_visa":
        actor.until(lambda: actor.sandbox.log("notification", customer=f"cus_{actor.tag}"))
        change = {"paymentMethod": "pm_card_visa"}
        actor.until(lambda: actor.requester.call("PUT", f"subscriptions/{work_id}/payment-method", json=change))
        actor.wait(work_id)
    elif actor.wait(work_id, "retrying")["phase"] == "retrying":  # which a good card never is
        actor.until(lambda: actor.sandbox.log("notification", customer=f"cus_{actor.tag}"))


def _payment(entry: Json) -> str | None:
    if entry["event"] == "notification" and entry["type"] == "payment.declined":
        return "reminder"
    return f"charge of {entry['amount']}" if entry["event"] == "stripe.charge" else None


def _subscription(name: str, method: str, *expected: str) -> Story:
    return Story(name, "subscriptions", partial(_subscribe, method), lambda _: expected, _payment, key_prefix="cus_")


def _edit(actor: Actor, revision: int) -> Json:
    article = {"id": actor.tag, "generation": 1, "revision": revision, "content": {"title": "Title"}}
    actor.sandbox.call("POST", "articles", json=[article])
    return article


def _reconcile(actor: Actor) -> None:
    """No notice is sent."""
    _edit(actor, 12)
    actor.wait(actor.start("reconciliations", {}))


def _publish(actor: Actor) -> None:
    for revision in (12, 13):
        signed = notice(_edit(actor, revision))
        actor.until(lambda signed=signed: actor.requester.http.post("webhooks/cms", **signed).is_success)  # type: ignore[misc]
        actor.wait(actor.until(lambda: actor.requester.call("GET", f"articles/{actor.tag}"))["workId"])


def _index_write(entry: Json) -> str | None:
    """A write that the fence lets through twice, or after a later one, shows as a duplicate."""
    return f"revision {entry['revision']}" if entry["event"] == "search.write" and entry["status"] < 300 else None


def _remediate(alert: str, actor: Actor) -> None:
    work_id = actor.start("incidents", {"name": alert, "app": actor.tag})
    actor.decide(work_id)
    actor.wait(work_id)
    for notice_type in ("approval.requested", "incident.remediated"):
        actor.until(partial(actor.sandbox.log, "notification", type=notice_type, workId=work_id))


def _approved_call(actor: Actor) -> Iterator[str]:
    match actor.seen:
        case {"action": {"tool": "scale", "minReplicas": least}}:
            yield f"scale to {least}"
        case {"action": {"tool": "roll_back", "revision": revision}, "assumes": {"earlier": images}}:
            yield f"roll back to {images[revision]}"
        case {"action": {"tool": "restart"}, "assumes": {"revision": revision}}:
            yield f"restart of {revision}"
        case {"action": {"runbook": runbook}}:
            yield f"runbook {runbook}"
        case _:
            return


def _tool_call(entry: Json) -> str | None:
    match entry:
        case {"event": "tool", "scale": {"minReplicas": least}}:
            return f"scale to {least}"
        case {"event": "tool", "containers": containers}:
            return f"roll back to {[container['image'] for container in containers]}"
        case {"event": "tool", "restart": revision}:
            return f"restart of {revision}"
        case {"event": "runbook", "action": {"runbook": runbook}}:
            return f"runbook {runbook}"
        case _:
            return None


def _incident(name: str, alert: str, *, lookup_only: bool) -> Story:
    play = partial(_remediate, alert)
    return Story(
        name, "incidents", play, _approved_call, _tool_call, may_stop=not lookup_only, lookup_only=lookup_only, weight=1
    )


def _order(actor: Actor) -> None:
    work_id = actor.start("orders", {"number": actor.tag, "item": "Desk", "quantity": 1})
    actor.decide(work_id)
    actor.wait(work_id)


STORIES = [
    Story("invoice", "invoices", _post, lambda _: ["bill of 10.00"], _bill, _left, weight=30),
    Story("approved", "invoices", partial(_review, "approve"), lambda _: ["bill of 9000.00"], _bill, _left),
    Story("rejected", "invoices", partial(_review, "reject"), lambda _: [], _bill, _left),
    Story("batch", "invoices", _batch, lambda _: ["bill of 1.00", "bill of 2.00"], _bill, _left),
    Story("tenant", "tenants", partial(_onboard, ""), lambda _: [*_DEPLOYED, "activation"], _arm, weight=1),
    _cleaned_up("clean-up", partial(_onboard, "bad"), "bad"),
    _cleaned_up("cancelled", _cancel, "off"),
    _subscription("paid", "pm_card_visa", "charge of 500"),
    _subscription("declined", "pm_card_chargeDeclined", "reminder", "charge of 500"),
    Story("article", "articles", _publish, lambda _: ["revision 12", "revision 13"], _index_write),
    Story("reconciled", "articles", _reconcile, lambda _: ["revision 12"], _index_write, weight=1, alone=True),
    _incident("incident", "Latency", lookup_only=True),
    _incident("roll-back", "Bad release", lookup_only=True),
    _incident("restart", "Hung", lookup_only=False),
    _incident("runbook", "Stale cache", lookup_only=False),
    Story(
        "order",
        "orders",
        _order,
        lambda _: ["event"],
        lambda e: "event" if e["event"] == "order" else None,
        may_stop=True,
    ),
]
