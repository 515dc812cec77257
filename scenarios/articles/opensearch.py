"""The index, which enforces the fence itself: it refuses a version that is not above the one that it has.

Nothing is ever deleted, since OpenSearch forgets a deleted document's version after a minute. A deletion is a
tombstone document, which the alias filters out.
"""

import hashlib
import logging
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from opensearchpy import AsyncOpenSearch, RequestError, TransportError
from pydantic import ValidationError

from onceward import NotTaken, Refused, Unknown
from onceward.http import undecided
from onceward.lowlevel import Answer, Contract, Finding, Groups, Json, Sent, Untraceable
from scenarios.articles import mappings
from scenarios.articles.article import Notice, Snapshot
from scenarios.articles.settings import SearchSettings

logging.getLogger("opensearch").setLevel(logging.ERROR)  # at INFO it logs every request

_IN_A_CALL = 1000


def document_id(article_id: str) -> str:
    """OpenSearch allows 512 bytes, and an article's id may be longer."""
    return hashlib.sha256(article_id.encode()).hexdigest()


class SearchIndex:
    def __init__(self, settings: SearchSettings) -> None:
        login = (settings.username, settings.password.get_secret_value()) if settings.password else None
        self._client = AsyncOpenSearch(
            settings.url, http_auth=login, max_retries=0, timeout=settings.timeout.total_seconds()
        )
        self._alias, self._own_mapping = settings.alias, settings.content_mapping
        self._writes = {again: Groups(partial(self._write_all, again=again), _IN_A_CALL) for again in (False, True)}
        self.contract = Contract(settings.timeout, "Look for the article in the index.", fenced=True, harmless=True)

    async def versions(self, article_ids: Sequence[str]) -> list[int]:
        """0 where the index has nothing. Read from the document, whose `_version` any other writer would raise."""
        if not article_ids:
            return []
        ids = {"ids": [document_id(article_id) for article_id in article_ids]}
        found = await _ask(self._client.mget(body=ids, index=self._alias, _source_includes="id,generation,revision"))
        if any(doc.get("error", {}).get("type") not in (None, "index_not_found_exception") for doc in found["docs"]):
            raise Unknown("A shard did not answer.")
        return [_version(doc.get("_source", {})) for doc in found["docs"]]

    async def write(self, snapshot: Snapshot, *, again: bool = False) -> Answer:
        """Writes that are made together share a request. `again` rewrites an equal version."""
        try:
            return await self._writes[again](snapshot)
        except Refused as refused:
            return refused

    async def _write_all(self, snapshots: list[Snapshot], *, again: bool) -> list[Answer]:
        """An answer for each, since `_bulk` says 200 whatever became of them."""
        results = await self._bulk(snapshots, again)
        if any(result["status"] == 404 for result in results):
            await self._create()
            results = await self._bulk(snapshots, again)
        misfits = [place for place, result in enumerate(results) if _does_not_fit(result)]
        if misfits and not self._own_mapping:
            await self._relax()
            for place, result in zip(
                misfits, await self._bulk([snapshots[each] for each in misfits], again), strict=True
            ):
                results[place] = result
        conflicts = [
            snapshot.id for snapshot, result in zip(snapshots, results, strict=True) if result["status"] == 409
        ]
        stored = dict(zip(conflicts, await self.versions(conflicts), strict=True))
        return [_answer(snapshot, result, stored) for snapshot, result in zip(snapshots, results, strict=True)]

    async def aclose(self) -> None:
        await self._client.close()

    def writing(self, snapshot: Snapshot) -> _Write:
        return _Write(self, snapshot, self.contract)

    async def _bulk(self, snapshots: list[Snapshot], again: bool) -> list[Json]:
        lines: list[Json] = []
        for snapshot in snapshots:
            fence = {"version": snapshot.version, "version_type": "external_gte" if again else "external"}
            lines.append({"index": {"_id": document_id(snapshot.id), **fence}})
            lines.append(dict(snapshot) | ({"content": None} if snapshot.deleted else {}))
        # Without require_alias a missing index would be made on the spot, with no filter to hide tombstones.
        reply = await _ask(self._client.bulk(body=lines, index=self._alias, require_alias=True))
        return [item["index"] for item in reply["items"]]

    async def _relax(self) -> None:
        """Where that isn't allowed, the document is refused as before, and a person is told."""
        with suppress(NotTaken):
            for name, index in (await _ask(self._client.indices.get_mapping(index=self._alias))).items():
                if index["mappings"].get("date_detection", True):
                    await _ask(self._client.indices.put_mapping(index=name, body=mappings.relaxed(index["mappings"])))

    async def _create(self) -> None:
        alias = {self._alias: {"filter": {"term": {"deleted": False}}}}
        try:
            await self._client.indices.create(
                index=f"{self._alias}-store",
                body={"mappings": mappings.for_a_new_index(self._own_mapping), "aliases": alias},
            )
        except RequestError as error:
            if error.error != "resource_already_exists_exception":
                raise
            # Restored from a snapshot without its aliases.
            await self._client.indices.put_alias(
                index=f"{self._alias}-store", name=self._alias, body=alias[self._alias]
            )


@dataclass(frozen=True)
class _Write:
    """The journal freezes only the version. The source promises that a version's content never changes."""

    index: SearchIndex
    snapshot: Snapshot
    contract: Contract

    async def send(self, key: str, request: Json) -> Answer:
        return await self.index.write(self.snapshot)

    async def look_up(self, key: str, request: Json) -> Finding:
        return Untraceable()


def _version(document: Json) -> int:
    try:
        return Notice.model_validate(document).version
    except ValidationError:
        return 0


def _does_not_fit(result: Json) -> bool:
    return result.get("error", {}).get("type") in ("mapper_parsing_exception", "illegal_argument_exception")


def _answer(snapshot: Snapshot, result: Json, stored: dict[str, int]) -> Answer:
    status, error = result["status"], result.get("error", {})
    if status < 300:
        return Sent({"version": snapshot.version})
    if status == 409:
        # Our own earlier write, or a later one: either way the index is where it should be.
        if stored[snapshot.id] >= snapshot.version:
            return Sent({"version": stored[snapshot.id]})
        return Refused("Something else has written this document, and raised its version.")
    if status in (403, 404, 429):
        return NotTaken(f"{error.get('type')} ({status}).")
    return Unknown(f"{error.get('type')} ({status}).") if status >= 500 else Refused(f"{error.get('reason')}"[:500])


async def _ask(call: Awaitable[Any]) -> Any:
    try:
        return await call
    except TransportError as error:
        if (status := error.status_code) == 413:
            raise Refused("It is larger than the index takes in one request.") from None
        raise (isinstance(status, int) and undecided(status, {})) or Unknown(f"The call failed ({status}).") from None
