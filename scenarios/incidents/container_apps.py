"""Restarting, scaling and rolling back a Container App through ARM."""

from dataclasses import dataclass

from onceward import Unknown
from onceward.http import beforehand
from onceward.lowlevel import Absent, Answer, Contract, Finding, Json, Sent, Untraceable
from scenarios.incidents.flow import MAX_WAIT
from scenarios.incidents.policy import AppState
from scenarios.shared.arm import SETTLED, Arm, answer_of

VERSION = "2024-03-01"


def _images(template: Json) -> list[str]:
    return [container["image"] for container in template["containers"]]


class ContainerApps:
    def __init__(self, arm: Arm) -> None:
        self.arm = arm

    async def read(self, path: str) -> Json:
        found = await self.arm.get(path, VERSION)
        if found is None:
            raise Unknown("ARM has no such app or revision.")
        return found

    async def state(self, resource: str) -> AppState:
        app = (await self.read(resource))["properties"]
        page = await self.read(f"{resource}/revisions")
        revisions = page["value"]
        while link := page.get("nextLink"):
            page = (await self.arm.request(resource, "GET", link)).json()
            revisions += page["value"]
        revisions.sort(key=lambda revision: revision["properties"]["createdTime"], reverse=True)
        scale, latest = app["template"].get("scale") or {}, app["latestRevisionName"]
        return AppState(
            revision=latest,
            single_revision=app["configuration"].get("activeRevisionsMode", "Single").lower() == "single",
            min_replicas=scale.get("minReplicas") or 0,
            max_replicas=scale.get("maxReplicas") or 10,
            images=_images(app["template"]),
            earlier={r["name"]: _images(r["properties"]["template"]) for r in revisions[:6] if r["name"] != latest},
        )

    async def applied(self, resource: str) -> bool:
        """Whether the last change is in force. ARM accepts one at once, and it can fail afterwards."""
        state = (await self.read(resource))["properties"]["provisioningState"]
        if state not in SETTLED:
            raise Unknown("ARM is still applying the change.")
        return bool(state == "Succeeded")

    @property
    def tool(self) -> _Tool:
        """No call here can be made conditional or made to expire, so none that may still arrive is repeated."""
        check = "Look at the app's activity log and revisions in the Azure portal."
        return _Tool(self, Contract(self.arm.settings.timeout, check, report_after=MAX_WAIT))


@dataclass(frozen=True)
class _Tool:
    """Its request is a proposal's `resource`, `action` and `assumes`."""

    apps: ContainerApps
    contract: Contract

    async def send(self, key: str, request: Json) -> Answer:
        resource, action, arm = request["resource"], request["action"], self.apps.arm
        if action["tool"] == "restart":
            url = f"{resource}/revisions/{request['assumes']['revision']}/restart?api-version={VERSION}"
            return answer_of(await arm.request(resource, "POST", url), resource)
        app = await beforehand(self.apps.read(resource))
        change: Json
        if action["tool"] == "scale":
            change = {"scale": {name: action[name] for name in ("minReplicas", "maxReplicas")}}
        else:
            # Only the images go back, since they are all that the approver was shown.
            containers, images = (
                app["properties"]["template"]["containers"],
                request["assumes"]["earlier"][action["revision"]],
            )
            change = {"containers": [each | {"image": image} for each, image in zip(containers, images, strict=True)]}
        # A JSON merge patch. A suffix may name only one revision, so the new one gets a generated name.
        body = {"location": app["location"], "properties": {"template": change | {"revisionSuffix": None}}}
        return answer_of(await arm.request(resource, "PATCH", f"{resource}?api-version={VERSION}", body), resource)

    async def look_up(self, key: str, request: Json) -> Finding:
        """A changed template shows. A restart leaves no trace that ARM can be asked for."""
        action, assumed = request["action"], AppState.model_validate(request["assumes"])
        if action["tool"] == "restart":
            return Untraceable()
        state = await self.apps.state(request["resource"])
        if action["tool"] == "scale":
            done = (state.min_replicas, state.max_replicas) == (action["minReplicas"], action["maxReplicas"])
        else:
            done = state.images == assumed.earlier[action["revision"]]
        if done:
            return Sent({"id": request["resource"]})
        return Absent() if state == assumed else Untraceable()  # it has changed in another way since
