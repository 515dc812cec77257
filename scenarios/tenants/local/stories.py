from collections.abc import Callable
from functools import partial

from onceward.kit import Actor, Json, Scene, Story, left_with_its_tag

_DEPLOYED = ["group", "deployment"]


def _onboard(prefix: str, actor: Actor, *wanted: str) -> str:
    work_id = actor.start("tenants", {"name": prefix + actor.tag, "region": "westeurope"})
    actor.wait(work_id, "watching", *wanted)
    return work_id


def _cancel(actor: Actor) -> None:
    work_id = _onboard("off", actor, "deploying")
    actor.until(lambda: actor.requester.call("POST", f"tenants/{work_id}/cancel", json={"reason": "Not wanted."}))
    actor.wait(work_id, "watching")


def _arm(entry: Json) -> str | None:
    if entry["event"] == "arm.delete" and (entry["premature"] or entry["foreign"] or entry["needed_by"]):
        return f"unsafe delete of {entry['id']}"
    if entry["event"] == "arm.deploy" and entry["id"].endswith("/onboarding"):
        return "deployment"
    if entry["event"] in ("arm.create", "arm.update") and "/providers/" not in entry["id"]:
        return "group"
    return "activation" if entry["event"] == "activation" else None


def _cleaned_up(name: str, play: Callable[[Actor], object], prefix: str, scene: Scene | None = None) -> Story:
    knobs = {"arm_fail": ["rg-bad.*storageAccounts"], "arm_lingers": ["psql-bad[^/]*$", "vnet-off[^/]*$"]}
    return Story(
        name,
        "tenants",
        play,
        lambda _: _DEPLOYED,
        _arm,
        left_with_its_tag,
        key_prefix=prefix,
        knobs=knobs,
        weight=1,
        scene=scene,
    )


_LOST = Scene(
    "ARM takes a tenant's deployment, and its reply is lost. The deployment is found, not repeated.",
    "reply lost",
    "PUT arm",
    earlier=1,
)
_FAILS = Scene("Another tenant's storage fails. Once all has settled, what it made is deleted in reverse order.")

STORIES = [
    Story(
        "tenant",
        "tenants",
        partial(_onboard, ""),
        lambda _: [*_DEPLOYED, "activation"],
        _arm,
        weight=1,
        scene=_LOST,
        never_down=["apps"],
    ),
    _cleaned_up("clean-up", partial(_onboard, "bad"), "bad", _FAILS),
    _cleaned_up("cancelled", _cancel, "off"),
]
