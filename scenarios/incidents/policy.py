"""The tools that a model may propose, and the policy that bounds them. A model's answer is only ever data."""

from typing import Annotated, Literal

from pydantic import Field

from onceward import Model
from onceward.lowlevel import digest

AppName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,31}$")]
type Tool = Literal["restart", "scale", "roll_back", "runbook"]


class Policy(Model):
    id: Annotated[
        str,
        Field(
            pattern=r"^/subscriptions/[\w-]+/resourceGroups/[\w.()-]+/providers/Microsoft\.App/containerApps/[\w-]+$"
        ),
    ]
    tools: list[Tool]
    min_replicas: int = 1
    max_replicas: int = 10
    runbooks: list[str] = []

    @property
    def version(self) -> str:
        return digest(self.as_json())[:16]


class AppState(Model):
    """What a proposal assumes of its target. Any change to it makes the proposal stale."""

    revision: str
    single_revision: bool
    min_replicas: int
    max_replicas: int
    images: list[str]
    earlier: dict[str, list[str]]
    """The images of earlier revisions, by name."""


class Restart(Model):
    tool: Literal["restart"]
    app: str


class Scale(Model):
    tool: Literal["scale"]
    app: str
    min_replicas: int
    max_replicas: int


class RollBack(Model):
    tool: Literal["roll_back"]
    app: str
    revision: str


class Runbook(Model):
    tool: Literal["runbook"]
    app: str
    runbook: str


class Nothing(Model):
    tool: Literal["nothing"]


Action = Restart | Scale | RollBack | Runbook | Nothing


class Suggestion(Model):
    """The schema that the model must answer in."""

    action: Action
    rationale: str
    evidence: list[Literal["metrics", "logs"]]


def objection(action: Action, app: str, policy: Policy, state: AppState) -> str | None:
    """Why this may not be offered or run. It quotes nothing that the model wrote."""
    if isinstance(action, Nothing):
        return None
    if action.app != app:
        return f"Only {app}, the app that the alert is about, may be acted on."
    if action.tool not in policy.tools:
        return f"The policy allows only these tools: {', '.join(policy.tools)}."
    match action:
        case Scale() | RollBack() if not state.single_revision:
            return "The app runs several revisions at once, so changing its template would not move traffic."
        case Scale() if not policy.min_replicas <= action.min_replicas <= action.max_replicas <= policy.max_replicas:
            return f"Replicas must stay between {policy.min_replicas} and {policy.max_replicas}."
        case Scale() if (action.min_replicas, action.max_replicas) == (state.min_replicas, state.max_replicas):
            return "The app has that scale already."
        case RollBack() if state.earlier.get(action.revision, state.images) == state.images:
            return "That is not an earlier revision with other images."
        case RollBack() if len(state.earlier[action.revision]) != len(state.images):
            return "That revision has another number of containers."
        case Runbook() if action.runbook not in policy.runbooks:
            return f"The policy allows only these runbooks: {', '.join(policy.runbooks)}."
        case _:
            return None
