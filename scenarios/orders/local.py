"""The order check, locally."""

from onceward.kit import SECRET, TIMEOUT, Actor, Json, Kit, Scene, Stack, Story, receiver


def _play(actor: Actor) -> None:
    work_id = actor.start("orders", {"number": actor.tag, "item": "Desk", "quantity": 1})
    actor.decide(work_id)
    actor.wait(work_id)


def _event(entry: Json) -> str | None:
    return "event" if entry["event"] == "order" else None


def _seed(stack: Stack, series: str) -> dict[str, str]:
    clerk, order = stack.client("clerk", "orders.submit"), {"number": f"PO-{series}", "item": "Desk", "quantity": 2}
    stack.sandbox.fault("drop", path="^/orders", contains=[f"PO-{series}"])
    work_id = clerk.start("orders", order)["workId"]
    stack.client("manager", "orders.approve").decide(clerk.wait(work_id, "waiting")["approval"])
    return {"order in doubt": work_id}


_LOST = Scene(
    "An order is approved and published. The reply is lost, and the receiver can't be asked.",
    "reply lost",
    "POST orders",
)

KIT = Kit(
    twins=lambda stage: [receiver(stage.world, "order", remembers=False)],
    settings=lambda url: {
        "ONCEWARD_ORDERS_URL": f"{url}/orders",
        "ONCEWARD_ORDERS_SECRET": SECRET,
        "ONCEWARD_ORDERS_TIMEOUT": "2",
    },
    stories=[Story("order", "orders", _play, lambda _: ["event"], _event, may_stop=True, scene=_LOST)],
    drill_settings=lambda _: {"ONCEWARD_ORDERS_TIMEOUT": str(TIMEOUT)},
    outages=["^/orders"],
    seed=_seed,
    example=("orders", {"number": "PO-1", "item": "Desk", "quantity": 1}),
)
