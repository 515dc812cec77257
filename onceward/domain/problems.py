"""The ways in which a request is refused. Each message names the cause and is safe to show to the caller."""

from collections.abc import Iterable, Mapping
from typing import Any


class Problem(Exception):
    def __init__(self, detail: str, **members: object) -> None:
        super().__init__(detail)
        self.detail = detail
        self.members = members


class Invalid(Problem):
    """The input can't be used as it is."""


class TooLarge(Problem):
    """The input is past a stated limit."""


class Unauthenticated(Problem):
    """No valid token or signature."""


class Forbidden(Problem):
    """The caller is known, and may not do this."""


class NotFound(Problem):
    """There is no such thing."""


class Conflict(Problem):
    """What is stored rules this out."""


class Unreadable(Conflict):
    """A stored record is damaged, or was written by a later release."""


class BrokenRule(Conflict):
    """A transition would have broken the promise, so it was not stored."""


class Unavailable(Problem):
    """Something that the app needs doesn't answer; the same request can be sent again."""


class NotConfigured(Unavailable):
    """A setting is missing or wrong."""

    def __init__(self, detail: str, *, untouched: bool = False) -> None:
        super().__init__(detail)
        self.untouched = untouched
        """No setting of its group is given, so it was left off on purpose."""


def causes(errors: Iterable[Mapping[str, Any]]) -> list[tuple[str, str]]:
    """Pydantic's errors as (field, cause), without the input."""
    return [(".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")) for error in errors]
