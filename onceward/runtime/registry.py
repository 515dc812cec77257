"""The workflows that an app has mounted."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from onceward.domain.people import Caller, Verb
from onceward.domain.problems import Invalid
from onceward.runtime.children import Children
from onceward.runtime.definition import Definition
from onceward.runtime.errors import DefinitionError
from onceward.runtime.workflow import Workflow


class Registry:
    def __init__(self, given: Iterable[Definition[Any] | str]) -> None:
        self.workflows: dict[str, Definition[Any]] = {}
        for each in given:
            for workflow in _defined_in(each) if isinstance(each, str) else [each]:
                self._add(workflow)
        if not self.workflows:
            raise DefinitionError("There is nothing to mount. Give `mount` at least one workflow.")
        self.scenarios = list(dict.fromkeys(workflow.scenario for workflow in self.workflows.values()))
        for scenario in self.scenarios:
            if len(starters := [w.name for w in self.of(scenario) if isinstance(w, Workflow) and w.starter]) > 1:
                raise DefinitionError(
                    f"{' and '.join(starters)} would share /api/{scenario}. Give one `starter=False`."
                )
        self.roles = list(dict.fromkeys(role for workflow in self.workflows.values() for role in workflow.roles))

    def _add(self, workflow: Definition[Any]) -> None:
        if not isinstance(workflow, Definition):
            raise DefinitionError(f"{workflow!r} is not a workflow. Mount the `Workflow` itself, or its module's name.")
        if self.workflows.setdefault(workflow.name, workflow) is not workflow:
            raise DefinitionError(f"Two workflows are named {workflow.name}. Rename one.")
        workflow.validate()
        for step in workflow.steps.values():
            if isinstance(step, Children) and self.workflows.get(step.of.name) is not step.of:
                self._add(step.of)

    def of(self, scenario: str) -> list[Definition[Any]]:
        return [workflow for workflow in self.workflows.values() if workflow.scenario == scenario]

    def visible(self, caller: Caller, only: str | None = None, verb: Verb = Verb.READ) -> list[str]:
        """The scenarios in which the caller has this role."""
        if only is None:
            return [scenario for scenario in self.scenarios if caller.may(scenario, verb)]
        if only not in self.scenarios:
            raise Invalid(f"The scenarios are {', '.join(self.scenarios)}.", field="scenario")
        caller.require(only, verb)
        return [only]


def _defined_in(module: str) -> list[Definition[Any]]:
    found = [value for value in vars(import_module(module)).values() if isinstance(value, Definition)]
    if not found:
        raise DefinitionError(f"The module {module} holds no workflow.")
    return found
