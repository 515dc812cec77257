"""Workflows on Azure Durable Functions whose effects happen once, as authorised, or stop for a person.

These are the names that a workflow is written in. `lowlevel`, `http`, `api`, `kit` and `testing` are public too, and
nothing else is. docs/reference.md describes them.
"""

from onceward.domain.base import Model, Name, Text
from onceward.domain.effects import NotTaken, Refused, Unknown
from onceward.domain.outcomes import Cancelled, Expired, Failed, Interrupted, Rejected, SentBack, TimedOut, Withdrawn
from onceward.domain.pacing import Pace
lazy from onceward.mounting import mount
lazy from onceward.runtime.approval import Review
lazy from onceward.runtime.effect import Allowed
lazy from onceward.runtime.errors import DefinitionError
lazy from onceward.runtime.parameters import Feedback, WorkId
lazy from onceward.runtime.process import Run, Steps
lazy from onceward.runtime.settings import Duration, Secret, Settings, SigningKey, Url
lazy from onceward.runtime.waits import Webhook
lazy from onceward.runtime.workflow import Workflow

__all__ = [
    "Allowed",
    "Cancelled",
    "DefinitionError",
    "Duration",
    "Expired",
    "Failed",
    "Feedback",
    "Interrupted",
    "Model",
    "Name",
    "NotTaken",
    "Pace",
    "Refused",
    "Rejected",
    "Review",
    "Run",
    "Secret",
    "SentBack",
    "Settings",
    "SigningKey",
    "Steps",
    "Text",
    "TimedOut",
    "Unknown",
    "Url",
    "Webhook",
    "Withdrawn",
    "WorkId",
    "Workflow",
    "mount",
]
