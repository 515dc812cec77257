"""Walks an orchestrator's branches with made-up outcomes, so that a mistake on any of them shows at import."""

from collections.abc import Mapping
from typing import Any

from onceward.domain.outcomes import DONE, code_of
from onceward.runtime.errors import DefinitionError
from onceward.runtime.process import FAILURES, Process, replay
from onceward.runtime.step import Step


def rehearse(process: Process, steps: Mapping[str, Step[Any]]) -> None:
    """Each step is ended in each way once, wherever it is first met."""
    to_try: list[dict[str, str]] = [{}]
    met: set[str] = set()
    while to_try:
        outcomes = to_try.pop()
        try:
            calls = replay(process, outcomes).calls
        except DefinitionError as error:
            raise DefinitionError(f"In the orchestrator of {process.workflow}: {error}") from None
        except Exception:  # an outcome that can't really come about may trip the author's own assertion
            if not outcomes:
                raise
            continue
        usual = outcomes | {call.key: _successes(call.step)[0] for call in calls}
        for call in calls:
            if steps.get(call.step.name, call.step) is not call.step:
                raise DefinitionError(f"{process.workflow} has a step and a sleep named {call.step.name}. Rename one.")
            if call.step.name not in met:
                met.add(call.step.name)
                to_try += [usual | {call.key: code} for code in (*FAILURES, *_successes(call.step))]


def _successes(step: Step[Any]) -> list[str]:
    return [code_of(choice) for choice in step.choices] or [DONE]
