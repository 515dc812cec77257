"""ARM's REST interface over the cloud."""

import re
import time
from datetime import UTC, datetime

from aiohttp import web

from onceward.kit import IDENTITY_TOKEN, Json, World
from scenarios.shared.local import error
from scenarios.tenants.local.cloud import DEPLOYMENTS, RECORDS, SETTLED, Cloud, group_of

_PAGE = 3
_DEPLOYMENT = r".*/providers/Microsoft\.Resources/deployments/[^/]+"


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _shown(resource: Json) -> Json:
    shown = {name: resource.get(name) for name in ("id", "type", "tags", "etag", "managedBy")}
    state = {"provisioningState": resource["state"]}
    if resource["type"].endswith("flexibleServers"):
        state = {"state": "Provisioning" if resource["state"] == "Creating" else "Ready"}
    return shown | {"location": "sandbox", "properties": resource.get("properties", {}) | state}


class Arm:
    def __init__(self, world: World) -> None:
        self._world, self.cloud = world, Cloud(world)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/apps/{host}/healthz", self._readiness),
            web.get("/arm/operations", self._operation),
            web.route("*", "/arm/{path:.*}", self._dispatch),
            web.post("/sandbox/arm", self._plant),
        ]

    async def _readiness(self, request: web.Request) -> web.Response:
        return web.Response(status=503 if self.cloud.knob("unready", request.match_info["host"]) else 200)

    async def _plant(self, request: web.Request) -> web.Response:
        """Someone else makes a resource, or with `gone` removes it."""
        fields = await request.json()
        if fields.get("gone"):
            self.cloud.remove(fields["id"])
        else:
            self.cloud.create(fields["id"], fields.get("type", "Other.Provider/things"), fields, by="someone else")
        return web.json_response(None)

    async def _dispatch(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {IDENTITY_TOKEN}":
            return error(401, "InvalidAuthenticationToken")
        if "api-version" not in request.query:
            return error(400, "MissingApiVersionParameter")
        target = re.sub("/resourcegroups/", "/resourceGroups/", "/" + request.match_info["path"].lstrip("/"))
        target = re.sub(r"(/resourceGroups/[^/]+)/deployments/", rf"\1/providers/{DEPLOYMENTS}/", target)
        body = await request.json() if await request.read() else {}
        group, method = group_of(target), request.method
        if "/resourceGroups/" in target and group not in self.cloud.resources and (target, method) != (group, "PUT"):
            return error(404, "ResourceGroupNotFound")
        if found := re.fullmatch(f"({_DEPLOYMENT})(/cancel|/operations)?", target):
            return self._deployment(request, found[1], found[2] or method, body)
        if target == f"{group}/resources":
            listed = [r for r in self.cloud.inside(group) if r.get("tags") is not None or r["by"] != "the app"]
            return _page(request, [_shown(r) | {"createdTime": _time(r["created"])} for r in listed])
        return self._resource(request, target, body)

    def _resource(self, request: web.Request, target: str, body: Json) -> web.Response:
        resource = self.cloud.resources.get(target)
        if request.method == "PUT":
            if resource and request.headers.get("If-None-Match") == "*":
                return error(412, "PreconditionFailed")
            kind = "group" if target == group_of(target) else RECORDS
            fields = {"tags": body.get("tags"), "properties": body.get("properties", {})}
            made = self.cloud.create(target, kind, fields, by="the app")
            return web.json_response(_shown(made), status=200 if resource else 201)
        if request.method == "GET":
            if resource and resource["state"] == "Creating":
                self.cloud.change(target, looks=resource.get("looks", 0) + 1)
            return web.json_response(_shown(resource)) if resource else error(404, "ResourceNotFound")
        if resource is None:
            return web.Response(status=204)
        if request.headers.get("If-Match", resource["etag"]) != resource["etag"]:
            return error(412, "PreconditionFailed")
        if resource["type"].endswith("privateDnsZones") and not resource.get("released"):
            self.cloud.change(target, released=True)  # its link is gone, and ARM hasn't caught up
            return error(409, "CannotDeleteResource")
        return self._delete(resource)

    def _delete(self, resource: Json) -> web.Response:
        cloud, target = self.cloud, resource["id"]
        taken = [resource, *cloud.inside(target)]
        others = [r for r in cloud.resources.values() if r not in taken and r.get("tags") is not None]
        self._world.record(
            "arm.delete",
            id=target,
            premature=resource["state"] == "Creating"
            or (resource["type"] != RECORDS and cloud.is_busy(group_of(target))),
            foreign=any(doomed["by"] != "the app" for doomed in taken),
            needed_by=[other["id"] for other in others if target in other["needs"]],
        )
        if resource["type"] == RECORDS:
            cloud.remove(target)
            return web.Response()
        cloud.change(target, state="Deleting")
        return web.Response(status=202, headers={"Location": f"{self._world.url}/arm/operations?id={target}"})

    async def _operation(self, request: web.Request) -> web.Response:
        resource = self.cloud.resources.get(request.query["id"])
        if resource is None:
            return web.Response()
        return web.Response(status=202) if resource["state"] == "Deleting" else error(409, "ScopeLocked")

    def _deployment(self, request: web.Request, target: str, action: str, body: Json) -> web.Response:
        deployment = self.cloud.deployments.get(target)
        running = deployment is not None and deployment["state"] not in SETTLED
        if action == "PUT":
            return self._submit(target, body, running)
        if deployment is None or self.cloud.knob("unlisted", target):
            return error(404, "DeploymentNotFound")
        if action == "/cancel":
            if not running:
                return error(409, "DeploymentCannotBeCancelled")
            self._world.put("arm_deployments", target, deployment | {"state": "Canceled"})
            return web.Response(status=204)
        if action == "/operations":
            return _page(request, [self._describe(*operation) for operation in deployment["operations"].items()])
        shown = {"provisioningState": deployment["state"]} | {
            name: deployment.get(name) for name in ("outputs", "error")
        }
        return web.json_response({"id": target, "properties": shown})

    def _submit(self, target: str, body: Json, running: bool) -> web.Response:
        deployment = self.cloud.plan(target, body["properties"], [])
        invalid = self.cloud.too_small(deployment)
        self._world.record("arm.put_deployment", id=target, active=running, invalid=invalid)
        if ("location" in body) == ("/resourceGroups/" in target):
            return error(400, "InvalidDeployment")  # only one outside a group says where its own data is kept
        if invalid:
            return error(
                400, "InvalidTemplate", f"The provided value for the template parameter '{invalid}' is not valid."
            )
        if running:
            return error(409, "DeploymentActive")
        self.cloud.deploy(deployment)
        return web.json_response({"id": target, "properties": {"provisioningState": "Accepted"}}, status=201)

    def _describe(self, target: str, operation: Json) -> Json:
        subject = self.cloud.deployments.get(target) or self.cloud.resources.get(target) or {}
        ended = subject.get("ended", time.time())
        properties = {
            "provisioningOperation": "Create",
            "provisioningState": self.cloud.state_of(target),
            "timestamp": _time(ended),
            "duration": f"PT{max(0, ended - operation['at']):.4f}S",
            "targetResource": {"id": target, "resourceType": operation["type"], "resourceName": target.split("/")[-1]},
        }
        return {"operationId": str(operation["index"]), "properties": properties}


def _page(request: web.Request, items: list[Json]) -> web.Response:
    start = int(request.query.get("skip", 0))
    more = {"nextLink": str(request.url.update_query(skip=start + _PAGE))} if start + _PAGE < len(items) else {}
    return web.json_response({"value": items[start : start + _PAGE]} | more)
