"""Resources and deployments as they move in time. A deployment's end stops neither its modules nor their providers."""

import asyncio
import re
import secrets
import time
import uuid

from onceward.kit import Json, World
from scenarios.shared.local import group_id
from scenarios.tenants.local.expressions import Scope, resource_id

ZONE_GROUP, ZONE = "rg-shared", "tenants.example"
DEPLOYMENTS, RECORDS = "Microsoft.Resources/deployments", "Microsoft.Network/dnsZones/CNAME"
SETTLED = ("Succeeded", "Failed", "Canceled")
SECONDS = 0.05


def group_of(target: str) -> str:
    return "/".join(target.split("/")[:5])


class Cloud:
    """`resources` holds groups too. Knobs are regular expressions over resource ids."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.resources, self.deployments = world.all("arm"), world.all("arm_deployments")
        if not self.resources:
            self.create(group_id(ZONE_GROUP), "group", {}, by="someone else")
            self.create(
                resource_id(group_id(ZONE_GROUP), "Microsoft.Network/dnsZones", ZONE), "zone", {}, by="someone else"
            )

    def knob(self, name: str, target: str) -> bool:
        return any(re.search(pattern, target) for pattern in self.world.knobs.get(f"arm_{name}", []))

    def create(self, target: str, kind: str, fields: Json, *, by: str, state: str = "Succeeded") -> Json:
        """As in incremental mode, whatever has the id is adopted and overwritten."""
        before = self.resources.get(target)
        origin = {"created": before["created"], "by": before["by"]} if before else {"created": time.time(), "by": by}
        resource = (
            {"id": target, "type": kind, "state": state, "etag": secrets.token_hex(4), "needs": []} | origin | fields
        )
        self.world.put("arm", target, resource)
        self.world.record("arm.update" if before else "arm.create", id=target, by=by, first_by=origin["by"])
        return resource

    def change(self, target: str, **fields: object) -> None:
        self.world.put("arm", target, self.resources[target] | fields)

    def inside(self, target: str) -> list[Json]:
        return [r for r in self.resources.values() if r["id"].startswith(f"{target}/") or r.get("managedBy") == target]

    def is_busy(self, group: str) -> bool:
        deploying = any(d["state"] == "Running" and d["group"] == group for d in self.deployments.values())
        return deploying or any(resource["state"] == "Creating" for resource in self.inside(group))

    def plan(self, target: str, properties: Json, needs: list[str]) -> Json:
        given = {name: properties[name] for name in ("template", "parameters")}
        start = {"state": "Running", "operations": {}, "needs": needs, "at": self.world.now()}
        return {"id": target, "group": group_of(target), **given, **start}

    def too_small(self, deployment: Json) -> str | None:
        """A parameter that is under its `minValue`."""
        scope = Scope(deployment, self._reference)
        for name, definition in deployment["template"].get("parameters", {}).items():
            if "minValue" in definition and scope.value(f"[parameters('{name}')]") < definition["minValue"]:
                return str(name)
        return None

    def deploy(self, deployment: Json) -> None:
        self.world.put("arm_deployments", deployment["id"], deployment)
        self.world.record("arm.deploy", id=deployment["id"])

    def remove(self, target: str) -> None:
        for doomed in [*self.inside(target), self.resources[target]]:
            self.world.put("arm", doomed["id"], None)
        for history in [key for key in self.deployments if key.startswith(f"{target}/")]:
            self.world.put("arm_deployments", history, None)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SECONDS)
            change = self.world.next_change()
            for resource in [r for r in self.resources.values() if r["state"] in ("Creating", "Deleting")]:
                self._finish(resource["id"])
            for deployment in [d for d in self.deployments.values() if d["state"] == "Running"]:
                self._advance(deployment)
            await change.wait()

    def _finish(self, target: str) -> None:
        if target not in self.resources or self.knob("hang", target):
            return
        if (
            self.knob("lingers", target)
            and self.resources[target].get("looks", 0) < 2
            and self.resources[target]["state"] == "Creating"
        ):
            return  # until someone has had to wait for it
        if self.resources[target]["state"] == "Creating":
            self.change(target, state="Failed" if self.knob("fail", target) else "Succeeded", ended=time.time())
            self.world.record("arm.settled", id=target)
        elif self.knob("locked", target):
            self.change(target, state="Succeeded")
        else:
            self.remove(target)

    def state_of(self, target: str) -> str:
        state = (self.deployments.get(target) or self.resources.get(target) or {"state": "Failed"})["state"]
        return state if state in SETTLED else "Running"

    def _advance(self, deployment: Json) -> None:
        scope, operations = Scope(deployment, self._reference), deployment["operations"]
        done = {target for target in operations if self.state_of(target) == "Succeeded"}
        started = dict(operations)
        for index, definition in enumerate(deployment["template"]["resources"]):
            needs = scope.value(definition.get("dependsOn", []))
            if done.issuperset(needs) and all(operation["index"] != index for operation in operations.values()):
                target = self._start(definition, scope, deployment, deployment["needs"] + self._leaves(needs))
                started[target] = {"index": index, "type": definition["type"], "at": time.time()}
        changes: Json = {"operations": started}
        if failed := [target for target in operations if self.state_of(target) == "Failed"]:
            causes = [
                self.deployments.get(t, {}).get("error") or {"code": "QuotaExceeded", "message": t} for t in failed
            ]
            changes |= {
                "state": "Failed",
                "error": {"code": "DeploymentFailed", "message": "See details.", "details": causes},
            }
        elif len(done) == len(deployment["template"]["resources"]):
            changes |= {"state": "Succeeded", "outputs": scope.value(deployment["template"].get("outputs", {}))}
        if changes != {"operations": operations}:
            self.world.put("arm_deployments", deployment["id"], deployment | changes | {"ended": time.time()})

    def _leaves(self, targets: list[str]) -> list[str]:
        """The resources behind some ids, which may be those of modules."""
        nested = [
            self._leaves(list(self.deployments[t]["operations"])) if t in self.deployments else [t] for t in targets
        ]
        return [leaf for leaves in nested for leaf in leaves]

    def _start(self, definition: Json, scope: Scope, deployment: Json, needs: list[str]) -> str:
        kind, properties = definition["type"], definition.get("properties", {})
        if kind == "Microsoft.Resources/resourceGroups":
            group = group_id(definition["name"])
            self.create(group, "group", {"tags": definition["tags"]}, by="the app", state="Creating")
            return group
        home = (
            group_id(scope.value(definition["resourceGroup"])) if "resourceGroup" in definition else deployment["group"]
        )
        home += f"/providers/{scope.value(definition['scope'])}" if "scope" in definition else ""
        target = resource_id(home, kind, *scope.value(definition["name"]).split("/"))
        if kind == DEPLOYMENTS:
            self.deploy(self.plan(target, properties | {"parameters": scope.value(properties["parameters"])}, needs))
            return target
        fields = {"tags": scope.value(definition.get("tags")), "needs": needs}
        fields |= {"properties": scope.value(properties)} if kind == RECORDS else {}
        self.create(target, kind, fields, by="the app", state="Creating")
        if kind == "Microsoft.Network/privateEndpoints":
            interface = resource_id(home, "Microsoft.Network/networkInterfaces", f"nic-{secrets.token_hex(4)}")
            self.create(
                interface, "Microsoft.Network/networkInterfaces", {"managedBy": target, "tags": {}}, by="the app"
            )
        return target

    def _reference(self, target: str) -> Json:
        if target in self.deployments:
            return {"outputs": self.deployments[target]["outputs"]}
        host, identity = f"{target.rpartition('/')[2]}.sandbox.example", str(uuid.uuid5(uuid.NAMESPACE_URL, target))
        return {
            "principalId": identity,
            "clientId": identity,
            "fullyQualifiedDomainName": host,
            "primaryEndpoints": {"blob": f"https://{host}/"},
            "configuration": {"ingress": {"fqdn": host}},
        }
