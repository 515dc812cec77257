"""Receivers of signed webhooks."""

import base64
import hashlib
import hmac
import json

from aiohttp import web

from onceward.local.sandbox.world import World

_KEY = b"the sandbox's signing key, which is no secret"
SECRET = "whsec_" + base64.b64encode(_KEY).decode()


def signature(message_id: str, timestamp: str, body: bytes) -> str:
    signed = hmac.digest(_KEY, f"{message_id}.{timestamp}.".encode() + body, hashlib.sha256)
    return "v1," + base64.b64encode(signed).decode()


async def verified(request: web.Request) -> str:
    """The message's id."""
    message_id, timestamp = request.headers.get("webhook-id", ""), request.headers.get("webhook-timestamp", "")
    if signature(message_id, timestamp, await request.read()) != request.headers.get("webhook-signature"):
        raise web.HTTPUnauthorized
    return message_id


def receiver(world: World, event: str, *, remembers: bool) -> web.RouteDef:
    """At `/{event}s`. One that remembers drops a repeated `webhook-id`; any other acts on every copy."""

    async def receive(request: web.Request) -> web.Response:
        message_id = await verified(request)
        if not (remembers and message_id in world.all(event)):
            message = json.loads(await request.read())
            world.put(event, message_id, True)
            world.record(event, type=message["type"], id=message_id, **message["data"])
        return web.Response(status=204)

    return web.post(f"/{event}s", receive)
