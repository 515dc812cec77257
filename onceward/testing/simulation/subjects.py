"""What is simulated: a story against the kit's twins, or a workflow and an example against its declarations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from onceward.domain.base import Json
from onceward.local.drill.story import Actor, Story
from onceward.local.kits import Kit
from onceward.local.processes import CannotStart
from onceward.local.sandbox.settings import app_settings
from onceward.runtime.children import Children
from onceward.runtime.definition import Definition
from onceward.runtime.registry import Registry
from onceward.runtime.step import Activity
from onceward.runtime.waits import Input
from onceward.runtime.workflow import Workflow
from onceward.testing.apps import load
from onceward.testing.made_up import NOWHERE, made_up, made_up_settings
from onceward.testing.storyless import effects_of

TAG = "d0000x00001"


@dataclass(frozen=True, eq=False)
class Subject:
    story: Story
    workflows: Sequence[Definition[Any]]
    kits: Sequence[Kit] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    is_pretended: bool = False

    @classmethod
    def of_story(cls, story: Story, workflows: Sequence[Definition[Any]], kits: Sequence[Kit]) -> Subject:
        own = {name: value for kit in kits for name, value in kit.simulation_settings([TAG]).items()}
        return cls(story, workflows, kits, own)

    @classmethod
    def of_example(cls, workflow: Workflow[Any], example: Json, settings: Mapping[str, str] = {}) -> Subject:
        workflows = list(Registry([workflow]).workflows.values())
        if reason := why_not_pretended(workflow):
            raise CannotStart(reason)
        for step in (step for each in workflows for step in each.steps.values() if isinstance(step, Input)):
            made_up(step.model, seed=1)  # so that it is said at once if none can be
        groups = [group for each in workflows for group in each.settings]
        story = Story(
            _as_declared(workflow),
            workflow.scenario,
            partial(_submit, workflow.scenario, example, ""),
            expected=lambda _: (),
            effect=lambda entry: entry.get("purpose"),
            correct=partial(_submit, workflow.scenario, example, " again"),
            survives_restore=bool(workflow.key) and all(step.looks_first for step in effects_of(workflow)),
        )
        given = app_settings("", []) | dict(settings)
        return cls(story, workflows, settings=made_up_settings(groups, given) | dict(settings), is_pretended=True)


@dataclass(frozen=True)
class Selection:
    """Which subjects of an app, in a form that can go to another process."""

    folder: Path
    only: str | None = None
    """A scenario, a workflow or a subject's name."""
    example: str | None = None
    """As JSON."""


@cache
def subjects_of(selection: Selection) -> list[Subject]:
    app, only = load(selection.folder), selection.only
    stories = [story for kit in app.kits for story in kit.stories if not selection.example]
    subjects = [
        Subject.of_story(each, app.workflows, app.kits) for each in stories if only in (None, each.scenario, each.name)
    ]
    named = [each for each in app.workflows if only in (None, each.scenario, each.name, _as_declared(each))]
    workflows = [each for each in app.startable if each in named and not why_not_pretended(each)]
    if selection.example and len(workflows) > 1:
        raise CannotStart("Say with --scenario which workflow the input is for.")
    settings = {name: value for kit in app.kits for name, value in kit.settings(NOWHERE).items()}
    for workflow in workflows if not any(story.name == only for story in stories) else []:
        example = app.example(workflow, json.loads(selection.example or "null"))
        subjects.append(Subject.of_example(workflow, example, settings))
    if not subjects:
        known = dict.fromkeys([*(each.scenario for each in app.workflows), *(story.name for story in stories)])
        raise CannotStart(next(filter(None, map(why_not_pretended, named)), f"Choose one of: {', '.join(known)}."))
    return subjects


def _as_declared(workflow: Definition[Any]) -> str:
    return f"{workflow.name} as declared"


def why_not_pretended(workflow: Definition[Any]) -> str | None:
    if not isinstance(workflow, Workflow) or not workflow.starter:
        return f"{workflow.name} has no generated starter, so it needs a story in the app's kit."
    family = [workflow, *(step.of for step in workflow.steps.values() if isinstance(step, Children))]
    if own := [step.name for each in family for step in each.steps.values() if isinstance(step, Activity)]:
        return f"{own[0]} of {workflow.name} makes its own calls, so it needs a story and a twin in the app's kit."
    return None


def _submit(starter: str, example: Json, suffix: str, actor: Actor) -> None:
    actor.until(lambda: actor.requester.start(starter, example, actor.tag + suffix))
