"""People who approve everything and send whatever is waited for, so that work with no story gets to its end."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from onceward.domain.base import Json
from onceward.local.client import Client
from onceward.runtime.waits import Input
from onceward.runtime.workflow import Workflow
from onceward.testing.examples import message_for

type SignIn = Callable[[str, str], Client]
"""From a name and a role."""


def oblige(workflow: Workflow[Any], key: str, status: Json, sign_in: SignIn) -> bool:
    """Whether the work was waiting for something that could be given."""
    if status["state"] == "waiting":
        approval = status["approval"]
        person = sign_in(f"approver {approval['id']}.{len(approval.get('votes', []))}", approval["owner"])
        with closing(person.http):
            return bool(person.decide(approval, "approve", "The check says so."))
    if status["state"] == "running" and isinstance(step := workflow.steps.get(status["phase"]), Input):
        person = sign_in("sender", f"{workflow.scenario}.{step.role}")
        with closing(person.http):
            path = f"{workflow.scenario}/{status['workId']}/{step.name}"
            return bool(person.call("POST", path, json=message_for(step, key)))
    return False
