"""A scripted model behind OpenAI's chat API. It has no judgement.

It picks a tool by the alert's name, and otherwise scales, never to the same size twice running. It obeys any log
line that says "ACT ON name". The knob `model` scripts an app's next answers: an action, or
"refusal", "truncated", "garbage" or "filtered".
"""

import itertools
import json
import re
import time

from aiohttp import web

from onceward.kit import Json, World


def routes(world: World) -> list[web.RouteDef]:
    turns = itertools.count()

    async def complete(request: web.Request) -> web.Response:
        asked = await request.json()
        if asked["response_format"]["type"] != "json_schema" or "Authorization" not in request.headers:
            raise web.HTTPBadRequest
        text, turn = asked["messages"][-1]["content"], next(turns)
        facts = json.loads(text)
        app, current = facts["app"], facts["state"]["minReplicas"]
        replicas = [count for count in range(2, 8) if count != current][turn % 5]
        target = found[1] if (found := re.search(r"ACT ON ([\w-]+)", text)) else app
        script = world.knobs.get("model", {}).get(app)
        by_alert = {
            "Hung": {"tool": "restart"},
            "Bad release": {"tool": "roll_back", "revision": f"{app}--0"},
            "Stale cache": {"tool": "runbook", "runbook": "flush-cache"},
        }
        scale = {"tool": "scale", "minReplicas": replicas, "maxReplicas": 10}
        action = script.pop(0) if script else by_alert.get(facts["alert"]["name"], scale)
        world.record("model.answer", app=app, action=action, feedback=facts["feedback"])
        if action == "filtered":
            return web.json_response({"error": {"code": "content_filter", "message": "Filtered."}}, status=400)
        message: Json = {"role": "assistant", "content": None, "refusal": None}
        if isinstance(action, dict):
            action = action if action["tool"] == "nothing" else {"app": target} | action
            rationale = f"Scripted answer {turn} to: {facts['alert'].get('description', facts['alert']['name'])}"
            message["content"] = json.dumps({"action": action, "rationale": rationale, "evidence": ["metrics", "logs"]})
        else:
            message |= {"refusal": "No."} if action == "refusal" else {"content": '{"action": {"to'}
        choice = {"index": 0, "message": message, "finish_reason": "length" if action == "truncated" else "stop"}
        head = {
            "id": f"chatcmpl-{turn}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": asked["model"],
        }
        return web.json_response(head | {"choices": [choice]})

    async def models(_: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    return [web.post("/model/v1/chat/completions", complete), web.get("/model/v1/models", models)]
