"""A stand-in for the bank, which `onceward up`, the tests and the drill talk to. It is never deployed."""

import uuid

from aiohttp import web

from onceward.kit import Kit, Stage

KEY_WINDOW = 24 * 3600


def twins(stage: Stage) -> list[web.RouteDef]:
    world, payments = stage.world, stage.world.all("payments")

    async def pay(request: web.Request) -> web.Response:
        key, order = request.headers["Idempotency-Key"], await request.json()
        if order["reference"].startswith("blocked"):
            return web.json_response({"error": "The payee's account is blocked."}, status=422)
        if key not in payments or world.now() > payments[key]["at"] + KEY_WINDOW:
            world.put("payments", key, {"id": uuid.uuid4().hex, "at": world.now()})
            world.record("payment", **order)  # record each change to the world, and nothing else
        return web.json_response({"id": payments[key]["id"]})

    async def find(request: web.Request) -> web.Response:
        payment = payments.get(request.query["key"])
        return web.json_response(payment and {"id": payment["id"]})

    return [web.post("/bank/payments", pay), web.get("/bank/payments", find)]


KIT = Kit(
    twins=twins,
    settings=lambda url: {"BANK_URL": f"{url}/bank", "BANK_TOKEN": "sandbox"},
    example=("payouts", {"reference": "P-1", "amount": "40.00"}),
)
