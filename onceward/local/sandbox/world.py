"""What the sandbox remembers: each provider's state, and a log of every effect."""

import asyncio
import json
import time
from collections import defaultdict
from contextvars import ContextVar
from pathlib import Path
from typing import Any

type Json = dict[str, Any]

current_case: ContextVar[str | None] = ContextVar("case", default=None)


class World:
    def __init__(self, url: str) -> None:
        self.url = url
        self.log: list[Json] = []
        self.knobs: Json = {}
        """Behaviour that a test has asked for. docs/local.md lists the names."""
        self._collections: dict[str, dict[str, Any]] = defaultdict(dict)
        self._changed = asyncio.Event()

    def now(self) -> float:
        """The providers' clock, which a test can put ahead of the app's."""
        return time.time() + float(self.knobs.get("clock_ahead", 0))

    def all(self, collection: str) -> dict[str, Any]:
        return self._collections[collection]

    def put(self, collection: str, key: str, value: Any) -> None:
        """None deletes."""
        self._store(json.dumps([collection, key, value]))
        self._announce()

    def record(self, event: str, **facts: Any) -> None:
        facts |= {"case": tag} if (tag := current_case.get()) else {}
        self.put("log", "", {"seq": len(self.log) + 1, "at": time.time(), "event": event, **facts})

    def turn(self, knobs: Json) -> None:
        """None puts a knob back."""
        self.knobs = {name: value for name, value in (self.knobs | knobs).items() if value is not None}
        self._announce()

    def next_change(self) -> asyncio.Event:
        """Set by the next `put`, `record` or turn of a knob. A twin that polled would slow virtual time down."""
        return self._changed

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _store(self, line: str) -> None:
        collection, key, value = json.loads(line)
        if collection == "log":
            self.log.append(value)
        elif value is None:
            self._collections[collection].pop(key, None)
        else:
            self._collections[collection][key] = value


class StoredWorld(World):
    """It survives a restart."""

    def __init__(self, url: str, folder: Path) -> None:
        super().__init__(url)
        folder.mkdir(parents=True, exist_ok=True)
        self._file = (folder / "world.jsonl").open("a+b")
        self._file.seek(0)
        lines = self._file.read().split(b"\n")[:-1]
        self._file.truncate(sum(map(len, lines)) + len(lines))  # a kill can leave half a line
        for line in lines:
            super()._store(line.decode())

    def _store(self, line: str) -> None:
        self._file.write(line.encode() + b"\n")
        self._file.flush()
        super()._store(line)

    def close(self) -> None:
        self._file.close()
