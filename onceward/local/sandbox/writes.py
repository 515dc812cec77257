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

    def name(self, request: web.Request, text: str) -> str:
        if "x-ms-version" not in request.headers:
            return f"{request.method} {request.path.split('/')[1]}"
        if not (row := _ROW.search(text)):
            return "ledger: document"
        if not (entries := _ENTRY.findall(text)):
            return f"ledger: {row[2]}"
        news = [entry for entry in entries if (row[1], *entry) not in self._seen and entry[1] != _PROGRESS]
        self._seen.update((row[1], *entry) for entry in news)
        return f"ledger: {news[-1][1]} in {news[-1][2]}" if news else ROUTINE
