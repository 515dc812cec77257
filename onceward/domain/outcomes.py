"""How a step can end. An outcome is a short code: the record keeps it, and it is all that an orchestrator sees."""

from enum import Enum
from typing import ClassVar

DONE = "done"
SKIPPED = "skipped"
"""A deploy added the step, and the work was already past it."""


class StepFailure(Exception):
    """Raised in an orchestrator, at the step that ended this way. Uncaught, it ends the work in the phase `code`."""

    code: ClassVar[str]


class Failed(StepFailure):
    """A step raises this to say that it can't succeed. Its message goes to the timeline."""

    code = "failed"


class Rejected(StepFailure):
    """An approver said no."""

    code = "rejected"


class SentBack(StepFailure):
    """An approver asked for changes, and gave feedback."""

    code = "sent_back"


class Expired(StepFailure):
    """An approval or an input did not come in time."""

    code = "expired"


class Interrupted(StepFailure):
    """The work is no longer wanted. Raised once, and only after any request that was under way has been settled."""


class Cancelled(Interrupted):
    """By an operator."""

    code = "cancelled"


class Withdrawn(Interrupted):
    """By its requester."""

    code = "withdrawn"


class TimedOut(Interrupted):
    """By the workflow's deadline."""

    code = "timed_out"


type Result = Enum | bool | type[StepFailure] | None


def code_of(result: Result) -> str:
    match result:
        case None:
            return DONE
        case bool():
            return str(result).lower()
        case Enum():
            return f"={result.name}"
        case _:
            return f"!{result.code}"
