"""Reads a tenant's environment from ARM."""

import asyncio
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from onceward import NotTaken, Unknown
from onceward.http import retry_after
from onceward.lowlevel import Json
from scenarios.shared.arm import Arm, error_of, explain, parts
from scenarios.tenants.arm_templates import DEPLOYMENTS, GROUPS, api_versions
from scenarios.tenants.attempt import (
    DEPLOYMENTS_PATH,
    SETTLED,
    Aftermath,
    Created,
    Inventory,
    Present,
    Progress,
    TenantData,
    founding_id,
)

RECORDS, RECORDS_VERSION = "Microsoft.Network/dnsZones/CNAME", "2018-05-01"
_CREATING = ("Create", "Waiting", "AzureAsyncOperationWaiting", "ResourceCacheWaiting")


def scope_and_name(deployment_id: str) -> tuple[str, str]:
    scope, _, name = deployment_id.partition(DEPLOYMENTS_PATH)
    return scope.lstrip("/"), name


class Environments:
    def __init__(self, arm: Arm, template: Json) -> None:
        self.arm, self.template, self.versions = arm, template, api_versions(template)

    async def record(self, record_id: str) -> Present | None:
        found = await self.arm.get(record_id, RECORDS_VERSION)
        if found is None:
            return None
        properties = found["properties"]
        owner = (properties.get("metadata") or {}).get("owner")
        target = (properties.get("CNAMERecord") or {}).get("cname") or (properties.get("targetResource") or {}).get(
            "id"
        )
        return Present(record_id, RECORDS, owner, etag=found["etag"], points_somewhere=bool(target))

    async def group(self, group_id: str) -> Present | None:
        found = await self.arm.read(self.arm.at(group_id).resources.resource_groups.get, parts(group_id)[1])
        return None if found is None else Present(group_id, GROUPS, (found.get("tags") or {}).get("owner"))

    async def resources(self, group_id: str) -> list[Present]:
        pages = self.arm.at(group_id).resources.resources.list_by_resource_group(
            parts(group_id)[1], expand="createdTime"
        )
        return [
            Present(item.id or "", item.type or "", (item.tags or {}).get("owner"), item.created_time, item.managed_by)
            for item in await self.arm.listed(pages)
        ]

    async def inventory(self, data: TenantData) -> Inventory:
        record, group = await self.record(data.record_id), await self.group(data.group_id)
        return Inventory(record, group, await self.resources(data.group_id) if group else [])

    async def deployment(self, deployment_id: str) -> Json | None:
        get = self.arm.at(deployment_id).deployments.deployments.get_at_scope
        found = await self.arm.read(get, *scope_and_name(deployment_id))
        return None if found is None else dict(found["properties"])

    async def _operations(self, deployment_id: str) -> list[Json]:
        """Those that create something; others read what exists, or work out outputs."""
        pages = self.arm.at(deployment_id).deployments.deployment_operations.list(*parts(deployment_id)[1:])
        found = [operation.as_dict()["properties"] for operation in await self.arm.listed(pages)]
        return [op for op in found if op.get("provisioningOperation") in _CREATING and op.get("targetResource")]

    async def founding(self, group_id: str) -> Progress:
        """Of the deployment that makes a group. A subscription's history is pruned, and then the group answers."""
        if deployment := await self.deployment(founding_id(group_id)):
            return Progress(deployment["provisioningState"], {}, [explain(deployment.get("error") or {})], None)
        if await self.group(group_id):
            return Progress("Succeeded", {}, [], None)
        raise Unknown("ARM shows neither the group nor its deployment.")

    async def progress(self, deployment_id: str) -> Progress:
        deployment = await self.deployment(deployment_id)
        if deployment is None:
            raise Unknown("ARM doesn't show the deployment.")
        modules = {
            operation["targetResource"]["resourceName"]: operation["provisioningState"]
            for operation in await self._operations(deployment_id)
            if operation["targetResource"]["resourceType"].lower() == DEPLOYMENTS
        }
        host = (deployment.get("outputs") or {}).get("applicationHost", {}).get("value")
        return Progress(deployment["provisioningState"], modules, [explain(deployment.get("error") or {})], host)

    async def aftermath(self, deployment_id: str) -> Aftermath:
        """A deployment's end doesn't stop its modules or their providers, so each is asked for itself."""
        ended: list[tuple[datetime, Created]] = []
        unsettled: list[str] = []

        async def visit(deployment_id: str, *, expected: bool) -> None:
            # The state is read first: once it is settled, the list of operations can't grow.
            deployment = await self.deployment(deployment_id)
            if deployment["provisioningState"] not in SETTLED if deployment else expected:
                unsettled.append(deployment_id)
            if deployment:
                await asyncio.gather(*map(inspect, await self._operations(deployment_id)))

        async def inspect(operation: Json) -> None:
            target, running = operation["targetResource"], operation["provisioningState"] not in SETTLED
            if target["resourceType"].lower() == DEPLOYMENTS:
                return await visit(target["id"], expected=running)
            found = await self.arm.get(target["id"], self.versions[target["resourceType"].lower()])
            if _state(found) not in SETTLED if found else running:
                unsettled.append(target["id"])
            end = datetime.fromisoformat(operation["timestamp"])
            started_at = end - TypeAdapter(timedelta).validate_python(operation["duration"])
            ended.append((end, Created(id=target["id"], type=target["resourceType"], started_at=started_at)))
            return None

        await visit(deployment_id, expected=True)
        return Aftermath([created for _, created in sorted(ended, key=lambda pair: pair[0])], sorted(unsettled))

    async def is_gone(self, request: Json, receipt: Json) -> bool | str:
        """Whether a resource whose delete was accepted is gone, or why the delete failed."""
        resource_id = request["id"]
        version = request["apiVersion"]
        found = await (self.arm.get(resource_id, version) if version else self.group(resource_id))
        # A DNS record's name is free for anyone the moment that it is deleted.
        if not found or (request["etag"] and isinstance(found, dict) and found["etag"] != request["etag"]):
            return True
        if not receipt.get("operation"):
            return False
        reply = await self.arm.request(resource_id, "GET", receipt["operation"])
        if reply.status >= 400:
            return reply.status != 404 and error_of(reply)[1]
        if reply.body and reply.json().get("status") in ("Failed", "Canceled"):
            return error_of(reply)[1]
        if pause := retry_after(reply.headers):
            raise NotTaken("ARM is still deleting.", pause)
        return False


def _state(resource: Json) -> str:
    """Some types have no provisioning state, since they are made at once. PostgreSQL servers have their own."""
    properties = resource.get("properties") or {}
    if "provisioningState" in properties:
        return str(properties["provisioningState"])
    return "Succeeded" if properties.get("state", "Ready") in ("Ready", "Stopped", "Disabled") else "Running"
