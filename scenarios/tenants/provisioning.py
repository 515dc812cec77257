"""The ARM calls that change something, each as a target of the journal. A request's `id` is the resource's."""

from dataclasses import dataclass
from typing import Any

from onceward import NotTaken, Refused
from onceward.http import beforehand
from onceward.lowlevel import NOT_AFTER, Absent, Answer, Contract, Finding, Json, Sent, Target, Untraceable
from scenarios.shared.arm import Arm, answer_of, error_of, parts
from scenarios.tenants.arm_templates import TIME_LEFT, expiring, group_template
from scenarios.tenants.attempt import DEPLOYMENT, GROUP, NAME, TAKEN, Present, founding_id
from scenarios.tenants.environments import RECORDS_VERSION, Environments, scope_and_name


@dataclass(frozen=True)
class _Call:
    environments: Environments
    fenced = harmless = expiring = False

    @property
    def contract(self) -> Contract:
        """ARM has no idempotency key, but each of these has a stable name that can be asked for."""
        settings, check = self.environments.arm.settings, "Look for the request's id in the Azure portal."
        return Contract(
            settings.timeout,
            check,
            fenced=self.fenced,
            harmless=self.harmless,
            conclusive_after=settings.settle,
            expiring=self.expiring,
        )

    async def look_up(self, key: str, request: Json) -> Finding:
        return Untraceable()


def _finding(present: Present | None, request: Json) -> Finding:
    return Sent({"id": request["id"]}) if present and present.owner == request["owner"] else Absent()


class ClaimName(_Call):
    """An empty record, made only if there is none. A deployment would overwrite whatever had the name."""

    fenced = True  # for as long as the record exists; after clean-up the name is watched

    async def send(self, key: str, request: Json) -> Answer:
        arm, body = self.environments.arm, {"properties": {"TTL": 300, "metadata": {"owner": request["owner"]}}}
        create = arm.at(request["id"]).resources.resources.begin_create_or_update_by_id
        headers = {"If-None-Match": "*"}
        reply = await arm.call(create, request["id"], body, api_version=RECORDS_VERSION, headers=headers, polling=False)
        if reply.status not in (409, 412):  # 409: a record of another type has the name
            return answer_of(reply, request["id"])
        found = await self.look_up(key, request)
        return found if isinstance(found, Sent) else Refused(TAKEN)

    async def look_up(self, key: str, request: Json) -> Finding:
        return _finding(await self.environments.record(request["id"]), request)


class _Deployment(_Call):
    expiring = True

    async def _submit(self, deployment_id: str, request: Json, template: Json, **fields: Any) -> Answer:
        parameters = {name: {"value": value} for name, value in request.get("parameters", {}).items()}
        template = expiring(template, request[NOT_AFTER])
        body = {"properties": {"mode": "Incremental", "template": template, "parameters": parameters}, **fields}
        arm = self.environments.arm
        deploy = arm.at(deployment_id).deployments.deployments.begin_create_or_update_at_scope
        reply = await arm.call(deploy, *scope_and_name(deployment_id), body, polling=False)
        if reply.status == 409 and error_of(reply)[0] == "DeploymentActive":
            return Sent({"id": request["id"]})  # the name is the attempt's own, so this is its earlier request
        if reply.status == 400 and TIME_LEFT in error_of(reply)[1]:
            return NotTaken("The request had expired by ARM's clock.")
        return answer_of(reply, request["id"])


class CreateGroup(_Deployment):
    """By a deployment, since a group's own PUT can't expire. Its name is the attempt's, and is seen to be free."""

    async def send(self, key: str, request: Json) -> Answer:
        if present := await beforehand(self.environments.group(request["id"])):
            found = _finding(present, request)
            return found if isinstance(found, Sent) else Refused(TAKEN)
        template = group_template(parts(request["id"])[1], request["location"], request["owner"])
        return await self._submit(founding_id(request["id"]), request, template, location=request["location"])

    async def look_up(self, key: str, request: Json) -> Finding:
        if await self.environments.deployment(founding_id(request["id"])):
            return Sent({"id": request["id"]})
        return _finding(await self.environments.group(request["id"]), request)


class Deploy(_Deployment):
    """A second PUT under a deployment's name would run it again, so it is looked for first."""

    async def send(self, key: str, request: Json) -> Answer:
        if isinstance(found := await beforehand(self.look_up(key, request)), Sent):
            return found
        return await self._submit(request["id"], request, self.environments.template)

    async def look_up(self, key: str, request: Json) -> Finding:
        """History is pruned above 700 deployments in a group, and this group has under ten."""
        return Sent({"id": request["id"]}) if await self.environments.deployment(request["id"]) else Absent()


class CancelDeployment(_Call):
    fenced = harmless = True

    async def send(self, key: str, request: Json) -> Answer:
        """A refusal means that it has ended already, which serves as well."""
        arm = self.environments.arm
        await arm.call(arm.at(request["id"]).deployments.deployments.cancel, *parts(request["id"])[1:])
        return Sent({"id": request["id"]})


class Delete(_Call):
    """Safe to repeat: each name is unique to the attempt but the DNS record's, which is guarded by its ETag."""

    fenced = harmless = True

    async def send(self, key: str, request: Json) -> Answer:
        arm, resource_id = self.environments.arm, request["id"]
        client = arm.at(resource_id).resources
        if version := request["apiVersion"]:
            headers = {"If-Match": request["etag"]} if request["etag"] else {}
            delete = client.resources.begin_delete_by_id
            reply = await arm.call(delete, resource_id, api_version=version, headers=headers, polling=False)
        else:
            reply = await arm.call(client.resource_groups.begin_delete, parts(resource_id)[1], polling=False)
        gone = reply.status == 404 or (reply.status == 412 and not await self.environments.record(resource_id))
        if reply.status >= 300 and not gone:
            return answer_of(reply, request["id"])
        return Sent(
            {"id": resource_id, "operation": reply.headers.get("Azure-AsyncOperation") or reply.headers.get("Location")}
        )


class Provisioning:
    """ARM, as one version of the template needs it."""

    def __init__(self, arm: Arm, template: Json) -> None:
        self.environments = reads = Environments(arm, template)
        self.creations: dict[str, Target] = {
            NAME: ClaimName(reads),
            GROUP: CreateGroup(reads),
            DEPLOYMENT: Deploy(reads),
        }
        self.cancel, self.delete = CancelDeployment(reads), Delete(reads)
