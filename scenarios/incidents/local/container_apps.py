"""Container Apps for incidents to act on. Any name in the group `rg-services` exists, with two revisions."""

from aiohttp import web

from onceward.kit import IDENTITY_TOKEN, Json, World
from scenarios.shared.local import error, group_id


def app_id(name: str) -> str:
    return f"{group_id('rg-services')}/providers/Microsoft.App/containerApps/{name}"


def _template(image: str) -> Json:
    return {"containers": [{"name": "app", "image": image}], "scale": {"minReplicas": 1, "maxReplicas": 10}}


class ContainerApps:
    def __init__(self, world: World) -> None:
        self._world = world

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/arm/{slash:/*}" + app_id("{app}")[1:] + "{rest:.*}", self._handle),
            web.post("/sandbox/apps/{app}/deploy", self._deploy),
        ]

    def _templates(self, app: str) -> list[Json]:
        return list(self._world.all("apps").get(app, [_template(f"{app}:0"), _template(f"{app}:1")]))

    async def _deploy(self, request: web.Request) -> web.Response:
        """Someone else deploys a new image."""
        app = request.match_info["app"]
        templates = self._templates(app)
        self._world.put("apps", app, [*templates, _template(f"{app}:{len(templates)}")])
        return web.json_response(None)

    async def _handle(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {IDENTITY_TOKEN}":
            return error(401, "InvalidAuthenticationToken")
        app = request.match_info["app"]
        templates = self._templates(app)
        revisions = {
            f"{app}--{n}": {
                "name": f"{app}--{n}",
                "properties": {"createdTime": f"{2000 + n}-01-01T00:00:00Z", "template": t},
            }
            for n, t in enumerate(templates)
        }
        match request.method, request.match_info["rest"].split("/")[1:]:
            case "GET", []:
                failed = self._world.all("apps_failed").get(app)  # which stays as the app's desired state
                properties = {"latestRevisionName": list(revisions)[-1], "template": failed or templates[-1]}
                properties |= {"provisioningState": "Failed" if failed else "Succeeded"}
                properties |= {"configuration": {"activeRevisionsMode": "Single"}}
                return web.json_response({"id": app_id(app), "location": "sandbox", "properties": properties})
            case "GET", ["revisions"]:
                return web.json_response({"value": list(revisions.values())})
            case "GET", ["revisions", name] if name in revisions:
                return web.json_response(revisions[name])
            case "POST", ["revisions", name, "restart"] if name in revisions:
                self._world.record("tool", app=app, restart=name)
                return web.Response()
            case "PATCH", [] if app in self._world.knobs.get("apps_busy", []):
                return error(409, "ContainerAppOperationInProgress")
            case "PATCH", []:
                change = (await request.json())["properties"]["template"]
                fails, wanted = app in self._world.knobs.get("apps_fail", []), templates[-1] | change
                self._world.put("apps_failed", app, wanted if fails else None)
                self._world.put("apps", app, templates if fails else [*templates, wanted])
                self._world.record("tool", app=app, **change)
                return web.Response(status=202)
            case _:
                return error(404, "ResourceNotFound")
