"""Stands between the app and a stand-in server of the user's own, on loopback, and logs the writes that it took."""

import asyncio
import hashlib
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

import httpx
from aiohttp import web

from onceward.local.sandbox.world import World
from onceward.runtime.settings import is_loopback

KNOB = "stand_in_ports"
EVENT = "taken"
_NOT_PASSED_ON = {"connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding", "host"}
EFFECT_KEY = re.compile(r"[a-z][a-z0-9_]*-[0-9a-f]{32}-([a-z][a-z0-9_]*)[.0-9]*-[0-9]+")
_NUMBERED = re.compile(r"[^/]*[0-9][^/]*")


def rerouted(settings: Mapping[str, str], sandbox: str) -> tuple[dict[str, str], list[int]]:
    """The settings with each plain HTTP address on loopback led through the sandbox, and the ports behind them."""
    urls = {name: urlsplit(url) for name, url in settings.items() if url.startswith("http://") and is_loopback(url)}
    ports = {name: url.port or 80 for name, url in urls.items()}
    through = {
        name: f"{sandbox}/port-{ports[name]}{settings[name].partition(url.netloc)[2]}" for name, url in urls.items()
    }
    return dict(settings) | through, sorted(set(ports.values()))


def route(world: World) -> web.RouteDef:
    async def relay(request: web.Request) -> web.Response:
        if (port := int(request.match_info["port"])) not in world.knobs.get(KNOB, []):
            raise web.HTTPNotFound
        path, body = request.raw_path.removeprefix(f"/port-{port}") or "/", await request.read()
        headers = _passed_on(request.headers)
        try:
            # In a thread, since virtual time stands still for one.
            reply = await asyncio.to_thread(_call, request.method, f"http://localhost:{port}{path}", headers, body)
        except httpx.TransportError:
            raise web.HTTPBadGateway(text=f"Nothing answers on port {port}.") from None
        if request.method not in ("GET", "HEAD") and reply.is_success:
            _record(world, request.method, path, f"{headers}{body!r}", hashlib.sha256(body + reply.content).hexdigest())
        return web.Response(status=reply.status_code, headers=_passed_on(reply.headers), body=reply.content)

    return web.route("*", r"/port-{port:\d+}{_:.*}", relay)


def _call(method: str, url: str, headers: dict[str, str], body: bytes) -> httpx.Response:
    return httpx.request(method, url, headers=headers, content=body, timeout=120, trust_env=False, verify=False)


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON}


def _record(world: World, method: str, path: str, request: str, exchange: str) -> None:
    """The same request with the same reply is a `replay`: that is how a key or a fence looks from outside."""
    key = EFFECT_KEY.search(path + request)
    fingerprint = f"{method} {path} {key and key[0]} {exchange}"
    shape = _NUMBERED.sub("…", path.partition("?")[0])
    world.record(f"{EVENT} {method} {shape}", effect=key and key[1], replay=fingerprint in world.all("relayed"))
    world.put("relayed", fingerprint, True)
