"""A bank and a shop for the local sandbox, and the stories that the drill breaks. It is never deployed."""

import uuid
from functools import partial

from aiohttp import web

from onceward.kit import Actor, Json, Kit, Scene, Stage, Story


def twins(stage: Stage) -> list[web.RouteDef]:
    world = stage.world

    async def pay(request: web.Request) -> web.Response:
        key, refund = request.headers["Idempotency-Key"], await request.json()
        if key not in world.all("payments"):
            world.put("payments", key, {"id": uuid.uuid4().hex, "order": refund["order"]})
            world.record("payment", **refund)
        return web.json_response({"id": world.all("payments")[key]["id"]})

    async def find(request: web.Request) -> web.Response:
        payment = world.all("payments").get(request.query["key"])
        return web.json_response(payment and {"id": payment["id"]})

    async def reverse(request: web.Request) -> web.Response:
        (payment,) = (each for each in world.all("payments").values() if each["id"] == request.match_info["id"])
        if payment["id"] not in world.all("reversals"):
            world.put("reversals", payment["id"], True)
            world.record("reversal", order=payment["order"])
        return web.json_response({})

    async def credit(request: web.Request) -> web.Response:
        refund = await request.json()
        if refund["order"].startswith("closed"):
            return web.json_response({"error": "The customer's account is closed."}, status=422)
        world.record("credit", **refund)
        return web.json_response({})

    return [
        web.post("/bank/payments", pay),
        web.get("/bank/payments", find),
        web.post("/bank/payments/{id}/reversal", reverse),
        web.post("/shop/credits", credit),
    ]


def play(prefix: str, actor: Actor) -> None:
    work_id = actor.start("refunds", {"order": prefix + actor.tag, "amount": "1500.00"})
    actor.decide(work_id)
    actor.decide(work_id, by=actor.second_approver)
    actor.wait(work_id)


def effect(entry: Json) -> str | None:
    return entry["event"] if entry["event"] in ("payment", "credit", "reversal") else None


def story(name: str, prefix: str, expected: list[str], scene: Scene) -> Story:
    options: Json = {"key_prefix": prefix, "may_stop": True, "scene": scene, "undoing": ["reversal"]}
    return Story(name, "refunds", partial(play, prefix), lambda _: expected, effect, **options)


KIT = Kit(
    twins=twins,
    settings=lambda url: {
        "REFUNDS_BANK_URL": f"{url}/bank",
        "REFUNDS_SHOP_URL": f"{url}/shop",
        "REFUNDS_TOKEN": "sandbox",
    },
    stories=[
        story(
            "refunded",
            "",
            ["payment", "credit"],
            Scene(
                "The bank pays, and its reply is lost. The payment is found, not repeated.", "reply lost", "POST bank"
            ),
        ),
        story("reversed", "closed", ["payment", "reversal"], Scene("The shop refuses, so the payment is reversed.")),
    ],
    example=("refunds", {"order": "A-1", "amount": "40.00"}),
)
