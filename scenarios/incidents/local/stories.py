from collections.abc import Iterator
from functools import partial

from onceward.kit import Actor, Json, Scene, Story


def _remediate(alert: str, actor: Actor) -> None:
    work_id = actor.start("incidents", {"name": alert, "app": actor.tag})
    actor.decide(work_id)
    actor.wait(work_id)
    for notice_type in ("approval.requested", "incident.remediated"):
        actor.until(partial(actor.sandbox.log, "notification", type=notice_type, workId=work_id))


def _approved_call(actor: Actor) -> Iterator[str]:
    match actor.seen:
        case {"action": {"tool": "scale", "minReplicas": least}}:
            yield f"scale to {least}"
        case {"action": {"tool": "roll_back", "revision": revision}, "assumes": {"earlier": images}}:
            yield f"roll back to {images[revision]}"
        case {"action": {"tool": "restart"}, "assumes": {"revision": revision}}:
            yield f"restart of {revision}"
        case {"action": {"runbook": runbook}}:
            yield f"runbook {runbook}"
        case _:
            return


def _tool_call(entry: Json) -> str | None:
    match entry:
        case {"event": "tool", "scale": {"minReplicas": least}}:
            return f"scale to {least}"
        case {"event": "tool", "containers": containers}:
            return f"roll back to {[container['image'] for container in containers]}"
        case {"event": "tool", "restart": revision}:
            return f"restart of {revision}"
        case {"event": "runbook", "action": {"runbook": runbook}}:
            return f"runbook {runbook}"
        case _:
            return None


def _story(name: str, alert: str, *, lookup_only: bool, scene: Scene | None = None) -> Story:
    """Each case acts on an app of its own, which the policy must list."""
    recovery: Json = {"may_stop": not lookup_only, "lookup_only": lookup_only}
    play = partial(_remediate, alert)
    return Story(
        name, "incidents", play, _approved_call, _tool_call, weight=1, reserved_tag=True, scene=scene, **recovery
    )


_KILLED = Scene(
    "A scripted model proposes more replicas, and an engineer approves. ARM scales the app, and the worker is killed.",
    "killed after",
    "PATCH arm",
)

STORIES = [
    _story("incident", "Latency", lookup_only=True, scene=_KILLED),
    _story("roll-back", "Bad release", lookup_only=True),
    _story("restart", "Hung", lookup_only=False),
    _story("runbook", "Stale cache", lookup_only=False),
]
