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
        self._run, self._numbers = secrets.token_hex(2), itertools.count()
        self.reserve_more()

    def reserve_more(self) -> None:
        """The numbers go on, since a story may make an amount from one, and two of an amount look like duplicates."""
        self._reserved = [self._new() for _ in range(RESERVED)]
        self._unused = self._reserved[::-1]

    @property
    def reserved_left(self) -> int:
        return len(self._unused)

    def _new(self) -> str:
        return f"d{self._run}x{next(self._numbers):05}"

    def next(self, story: Story) -> str:
        return self._unused.pop() if story.reserved_tag else self._new()

    def settings(self, kits: Sequence[Kit]) -> dict[str, str]:
        own = {name: value for kit in kits for name, value in kit.drill_settings(self._reserved).items()}
        return BRISK | {"ONCEWARD_STORAGE_TIMEOUT": str(TIMEOUT)} | own
