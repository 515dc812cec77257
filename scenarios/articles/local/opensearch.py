"""OpenSearch's bulk API with external versions. With the knob `search_upstream`, a real server answers instead."""

import json
from typing import Any

from aiohttp import ClientSession, web

from onceward.kit import TURNED_AWAY, Json, World

GC_DELETES = 60


def _failure(status: int, kind: str) -> Json:
    return {"status": status, "error": {"type": kind, "reason": f"The sandbox says {kind}."}}


def _reply(body: object, status: int = 200) -> web.Response:
    """A write to an index that the app has yet to make has written nothing."""
    too_early = {TURNED_AWAY: "1"} if "index_not_found_exception" in json.dumps(body) else {}
    return web.json_response(body, status=status, headers=too_early)


class OpenSearch:
    def __init__(self, world: World, session: ClientSession) -> None:
        self._world, self._session = world, session

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/search/{name}/_bulk", self._bulk),
            web.route("*", "/search/{name}{rest:.*}", self._other),
        ]

    async def _upstream(self, request: web.Request, body: bytes) -> tuple[int, Any] | None:
        if not (server := self._world.knobs.get("search_upstream")):
            return None
        url, headers = (
            server + request.raw_path.removeprefix("/search"),
            {"Content-Type": "application/json", "Accept-Encoding": "identity"},
        )
        async with self._session.request(request.method, url, data=body or None, headers=headers) as reply:
            return reply.status, await reply.json()

    async def _bulk(self, request: web.Request) -> web.Response:
        if len(await request.read()) > self._world.knobs.get("search_max_bytes", 100 * 2**20):
            return _reply({"Message": "Request size exceeded."}, status=413)
        lines, name = iter((await request.read()).splitlines()), request.match_info["name"]
        items = [(line, json.loads(line), b"" if b'"delete"' in line else next(lines)) for line in lines]
        documents = [json.loads(source or "{}") for _, _, source in items]
        busy = [document.get("id") in self._world.knobs.get("search_busy", []) for document in documents]
        taken = [item for item, skip in zip(items, busy, strict=True) if not skip]
        forwarded = b"".join(line + b"\n" + (source and source + b"\n") for line, _, source in taken)
        if taken and (real := await self._upstream(request, forwarded)):
            if real[0] != 200:
                return _reply(real[1], status=real[0])
            results = iter(real[1]["items"])
        else:
            results = iter([self._apply(name, action, json.loads(source or "{}")) for _, action, source in taken])
        answers = [{"index": _failure(429, "rejected_execution_exception")} if skip else next(results) for skip in busy]
        statuses = [next(iter(answer.values()))["status"] for answer in answers]
        for document, status in zip(documents, statuses, strict=True):
            facts = {field: document.get(field) for field in ("id", "generation", "revision", "deleted")}
            self._world.record("search.write", status=status, **facts)
        return _reply({"errors": max(statuses) >= 300, "items": answers})

    def _apply(self, name: str, action: Json, document: Json) -> Json:
        ((verb, options),) = action.items()
        if not (index := self._index(name)):
            return {verb: _failure(404, "index_not_found_exception")}
        stored = self._world.all(index).get(options["_id"], {"version": -1})
        forgotten = "deleted_at" in stored and self._world.now() > stored["deleted_at"] + GC_DELETES
        current = -1 if forgotten else stored["version"]
        version = options.get("version", current + 1)
        if version < current or (version == current and options["version_type"] == "external"):
            return {verb: _failure(409, "version_conflict_engine_exception")}
        if isinstance((document.get("content") or {}).get("title"), dict):
            return {verb: _failure(400, "mapper_parsing_exception")}
        content = {"deleted_at": self._world.now()} if verb == "delete" else {"source": document}
        self._world.put(index, options["_id"], {"version": version, **content})
        return {verb: {"status": 201 if current < 0 else 200, "_version": version}}

    def _index(self, name: str) -> str | None:
        indices = self._world.all("search_indices")
        return next((f"index {index}" for index, aliases in indices.items() if name in (index, *aliases)), None)

    async def _other(self, request: web.Request) -> web.Response:
        raw, name = await request.read(), request.match_info["name"]
        status, reply = await self._upstream(request, raw) or self._answer(
            request.method, name, request.match_info["rest"], json.loads(raw or "{}")
        )
        return _reply(reply, status=status)

    def _answer(self, method: str, name: str, action: str, body: Json) -> tuple[int, Json]:
        index, missing = self._index(name), _failure(404, "index_not_found_exception")
        if (method, action) == ("PUT", ""):
            if index:
                return 400, _failure(400, "resource_already_exists_exception")
            self._world.put("search_indices", name, body.get("aliases", {}))
            return 200, {"acknowledged": True}
        if index is None:
            return (200, {"docs": [missing] * len(body["ids"])}) if action == "/_mget" else (404, missing)
        stored = self._world.all(index)
        if method == "DELETE":
            for key in list(stored):
                self._world.put(index, key, None)
            self._world.put("search_indices", name, None)
        if action == "/_mget":
            found = [stored.get(key, {}).get("source") for key in body["ids"]]
            return 200, {
                "docs": [{"found": True, "_source": source} if source else {"found": False} for source in found]
            }
        if action == "/_mapping":
            return 200, {index.removeprefix("index "): {"mappings": {"date_detection": False}}}
        if action == "/_search":
            alias = self._world.all("search_indices")[index.removeprefix("index ")].get(name, {})
            terms = alias.get("filter", {}).get("term", {}) | body.get("query", {}).get("term", {})
            sources = [item["source"] for item in stored.values() if "source" in item]
            return 200, {"hits": {"hits": [{"_source": s} for s in sources if terms.items() <= s.items()]}}
        return 200, {"acknowledged": True}
