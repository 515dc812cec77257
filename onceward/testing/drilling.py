"""What the drill needs for workflows with no story: the user's settings, checked contracts, and a story for each."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onceward.domain.problems import NotConfigured
from onceward.local.apps import local_settings
from onceward.local.drill.story import Story
from onceward.local.processes import CannotStart
from onceward.local.sandbox.settings import app_settings
from onceward.runtime.registry import Registry
from onceward.runtime.settings import is_loopback
from onceward.runtime.workflow import Workflow
from onceward.testing.apps import App
from onceward.testing.contracts import ContractCheck
from onceward.testing.declarations import Verdict
from onceward.testing.environment import environment
from onceward.testing.made_up import NOWHERE
from onceward.testing.storyless import Say, effects_of, story_of

_OF_THE_STACK = ("AzureWebJobs", "AzureFunctions", "FUNCTIONS_", "languageWorkers", "ONCEWARD_STORAGE")


@dataclass(frozen=True)
class OwnWorkflows:
    app: App
    workflows: list[Workflow[Any]]
    example: str | None

    def __post_init__(self) -> None:
        if self.example and len(self.workflows) != 1:
            raise CannotStart("Say with --scenario which workflow the input is for. It needs a generated starter.")

    @cached_property
    def settings(self) -> dict[str, str]:
        """From local.settings.json and the environment, where no kit gives them. No real server is among them."""
        if not self.workflows:
            return {}
        exported = {name: os.environ[name] for name in self._variables() if name in os.environ}
        of_kits = app_settings("", self.app.kits)
        given = local_settings(self.app.folder) | exported
        own = {
            name: value for name, value in given.items() if name not in of_kits and not name.startswith(_OF_THE_STACK)
        }
        self._require_stand_ins(app_settings(NOWHERE, self.app.kits) | own)
        return {name: "" if _is_elsewhere(value) else value for name, value in own.items()}

    def verdicts(self) -> list[Verdict]:
        checks = (ContractCheck(each, self._example_of(each), self.app.kits, self.settings) for each in self.workflows)
        return [verdict for check in checks for verdict in check.verdicts()]

    def stories(self, say: Say) -> Iterator[Story]:
        for workflow in self.workflows:
            with environment(app_settings(NOWHERE, self.app.kits) | self.settings):
                contracts = {effect.name: effect.contract() for effect in effects_of(workflow)}
            absorbing = {name for name, each in contracts.items() if each.fenced or each.key_window}
            may_stop = any(name not in absorbing and each.conclusive_after is None for name, each in contracts.items())
            yield story_of(workflow, self._example_of(workflow), absorbing, may_stop, say)

    def _example_of(self, workflow: Workflow[Any]) -> dict[str, Any]:
        return self.app.example(workflow, json.loads(self.example or "null"))

    def _groups(self) -> list[Any]:
        return [group for each in Registry(self.workflows).workflows.values() for group in each.settings]

    def _variables(self) -> list[str]:
        return [group.variable(field) for group in self._groups() for field in group.model_fields]

    def _require_stand_ins(self, settings: Mapping[str, str]) -> None:
        for group in self._groups():
            try:
                with environment(settings):
                    values = dict(group.load())
            except NotConfigured as missing:
                raise CannotStart(f"{missing.detail} Set it in local.settings.json, or in the app's kit.") from None
            for field in (field for field, value in values.items() if _is_elsewhere(str(value))):
                raise CannotStart(
                    f"{group.variable(field)} is not on this machine. Point it at a stand-in on loopback."
                )


def _is_elsewhere(value: str) -> bool:
    return value.startswith(("http://", "https://")) and not is_loopback(value)
