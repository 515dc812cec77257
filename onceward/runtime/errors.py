"""Mistakes in a workflow's definition, which are found when it is imported."""

import re
from datetime import timedelta

STEP_NAME = r"[a-z][a-z0-9_]{0,39}"


class DefinitionError(Exception):
    """A workflow is defined wrongly. The message says how to mend it."""


def require_name(what: str, name: str, pattern: str, longest: int) -> None:
    if not re.fullmatch(pattern, name):
        raise DefinitionError(
            f"{name!r} can't be the name of {what}. Start with a letter, and use at most {longest} lower-case letters,"
            " digits and underscores."
        )


def require_durations(owner: str, **given: object) -> None:
    for name, value in given.items():
        if not (value is None or isinstance(value, timedelta) or callable(value)):
            raise DefinitionError(f"`{name}` of {owner} is {value!r}. Give a timedelta, such as timedelta(seconds=30).")
