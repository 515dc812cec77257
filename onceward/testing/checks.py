"""The simulation and the contract check, as assertions for a test."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from onceward.domain.base import Json
from onceward.local.kits import Kit
from onceward.runtime.workflow import Workflow
from onceward.testing.contracts import ContractCheck
from onceward.testing.handle import body_of
from onceward.testing.simulation.exploring import explore
from onceward.testing.simulation.subjects import Subject


def simulate(
    workflow: Workflow[Any],
    example: BaseModel | Json,
    *,
    schedules: int = 100,
    seed: int = 1,
    settings: Mapping[str, str] = {},
) -> None:
    """Fails, with a short timeline, if any schedule breaks the promise. Providers follow the effects' declarations."""
    report = explore([Subject.of_example(workflow, body_of(example), settings)], range(seed, seed + schedules))
    if report.failures:
        raise AssertionError(report.failures[0])


def check_contracts(
    workflow: Workflow[Any], example: BaseModel | Json, *, kits: Sequence[Kit] = (), settings: Mapping[str, str] = {}
) -> None:
    """Fails if an effect declares a key, a fence or a lookup that its stand-in doesn't keep."""
    verdicts = ContractCheck(workflow, body_of(example), kits, settings).verdicts()
    if broken := [str(verdict) for verdict in verdicts if verdict.holds is False]:
        raise AssertionError("\n".join(broken))
