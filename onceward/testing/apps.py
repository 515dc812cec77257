"""A function app on disk: its workflows, its kits, and an example of each input."""

import sys
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from onceward.domain.base import Json
from onceward.domain.problems import causes
from onceward.local.apps import import_file
from onceward.local.kits import Kit, kits_of
from onceward.local.processes import CannotStart
from onceward.mounting import mounted
from onceward.runtime.definition import Definition
from onceward.runtime.parameters import as_json
from onceward.runtime.workflow import Workflow
from onceward.testing.made_up import made_up


@dataclass(frozen=True)
class App:
    folder: Path
    workflows: list[Definition[Any]]
    kits: list[Kit]

    @property
    def startable(self) -> list[Workflow[Any]]:
        return [each for each in self.workflows if isinstance(each, Workflow) and each.starter]

    def example(self, workflow: Workflow[Any], given: Json | None = None) -> Json:
        """The one given, or a kit's, or one made from the fields' `examples` and types."""
        of_kits = (kit.example[1] for kit in self.kits if kit.example and kit.example[0] == workflow.scenario)
        example = given or next(of_kits, None) or as_json(workflow.input_type, made_up(workflow.input_type, seed=1))
        try:
            workflow.input_type.model_validate(example)
        except ValidationError as error:
            why = "; ".join(f"{field}: {cause}" for field, cause in causes(error.errors()))
            raise CannotStart(f"{workflow.name} refuses the example input. {why}") from None
        return example


@cache
def load(folder: Path) -> App:
    path = folder / "function_app.py"
    if not path.exists():
        raise CannotStart(f"There is no function_app.py in {folder}.")
    sys.path.insert(0, str(folder))
    try:
        module = import_file(path)
        kits = kits_of(folder)
    except Exception as error:
        last_frame = traceback.format_tb(error.__traceback__)[-1:]
        told = "".join([*last_frame, *traceback.format_exception_only(error)])
        raise CannotStart(f"The app in {folder} can't be imported:\n{told.rstrip()}") from None
    registries = [registry for app, registry in mounted.items() if any(app is each for each in vars(module).values())]
    if not registries:
        raise CannotStart(f"{path} mounts no workflow. Call `onceward.mount(app, …)` there.")
    workflows = list(registries[0].workflows.values())
    paths = sorted({path for workflow in workflows for path in workflow.paths})
    for starter in (kit.example[0] for kit in kits if kit.example and kit.example[0] not in paths):
        raise CannotStart(f"A kit's example is for {starter!r}, and the app's starters are at: {', '.join(paths)}.")
    return App(folder, workflows, kits)


def nearest(path: Path) -> App:
    return load(next((folder for folder in path.parents if (folder / "function_app.py").exists()), path.parent))
