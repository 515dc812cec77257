"""Names for writes, by which the same one is found in another run of a story although polls and retries differ."""

import re

from aiohttp import web

ROUTINE = "ledger: no news"
TURNED_AWAY = "Sandbox-Turned-Away"
"""A twin sets this header on its answer to a write that was only too early, and will be made again."""
_PROGRESS = "stage"
_ROW = re.compile(r'"RowKey": "((\w+)\|[^"]*)"')
_ENTRY = re.compile(r'\\"seq\\":\d+,\\"at\\":\\"([^\\]+)\\",\\"event\\":\\"(\w+)\\",\\"phase\\":\\"(\w+)')


def turned_away(request: web.Request, response: web.StreamResponse) -> bool:
    """A lost race for a row, or what a twin has marked so. Neither wrote anything."""
    body = response.body if isinstance(response, web.Response) and isinstance(response.body, bytes) else b""
    if "x-ms-version" not in request.headers:
        return TURNED_AWAY in response.headers
    return response.status == 412 or b"HTTP/1.1 412" in body  # the second is inside a transaction


class Writes:
    """A record's write is named after the last new line of its timeline. A line is known by its time."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, ...]] = set()

    def names(self, request: web.Request, text: str) -> list[str]:
        """One, or for a shared transaction one for each record in it."""
        if "x-ms-version" not in request.headers:
            return [f"{request.method} {request.path.split('/')[1]}"]
        if not (rows := list(_ROW.finditer(text))):
            return ["ledger: document"]
        ends = [row.start() for row in rows[1:]] + [len(text)]
        written = [(row[1], _ENTRY.findall(text, row.end(), end)) for row, end in zip(rows, ends, strict=True)]
        return [self._name(*each) for each in written if each[1]] or [f"ledger: {rows[0][2]}"]

    def _name(self, row_key: str, entries: list[tuple[str, str, str]]) -> str:
        news = [entry for entry in entries if (row_key, *entry) not in self._seen and entry[1] != _PROGRESS]
        self._seen.update((row_key, *entry) for entry in news)
        return f"ledger: {news[-1][1]} in {news[-1][2]}" if news else ROUTINE
