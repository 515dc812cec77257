"""The names that cases go by, and the app's settings for a drill."""

import itertools
import secrets
from collections.abc import Sequence

from onceward.local.drill.story import TIMEOUT, Story
from onceward.local.kits import Kit
from onceward.local.stack import BRISK

RESERVED = 140  # a setting that lists them must fit in an environment variable: 32,767 characters on Windows


class Tags:
    def __init__(self) -> None:
        self._run = secrets.token_hex(2)
        self._reserved = [self._tag(number) for number in range(RESERVED)]
        self._unused, self._others = self._reserved[::-1], itertools.count(RESERVED)

    @property
    def reserved_left(self) -> int:
        return len(self._unused)

    def _tag(self, number: int) -> str:
        return f"d{self._run}x{number:05}"

    def next(self, story: Story) -> str:
        return self._unused.pop() if story.reserved_tag else self._tag(next(self._others))

    def settings(self, kits: Sequence[Kit]) -> dict[str, str]:
        own = {name: value for kit in kits for name, value in kit.drill_settings(self._reserved).items()}
        return BRISK | {"ONCEWARD_STORAGE_TIMEOUT": str(TIMEOUT)} | own
