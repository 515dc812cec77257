"""HTTP calls, and what their failures do and don't prove."""

import json
import re
from collections.abc import Awaitable, Container, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

lazy import aiohttp

from onceward.domain.effects import LONGEST_PAUSE, NotTaken, Unknown

MAX_REPLY = 64 * 2**20


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Http:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self.session = session

    async def call(
        self, method: str, url: str, telling: Container[int] = (), **options: Any
    ) -> Reply | NotTaken | Unknown:
        """One request, never repeated or redirected. A reply that says nothing about the request is classified.

        `telling` names statuses that usually say nothing, and with which this provider does answer.
        """
        try:
            async with self.session.request(method, url, allow_redirects=False, **options) as response:
                if (response.content_length or 0) > MAX_REPLY:
                    return Unknown("The reply is too large.")
                reply = Reply(response.status, response.headers, await response.read())
        except aiohttp.ClientConnectorError:
            return NotTaken("No connection could be made.")
        except (aiohttp.ClientError, TimeoutError) as error:
            return Unknown(f"The connection failed ({type(error).__name__}).")
        return reply if reply.status in telling else undecided(reply.status, reply.headers) or reply


async def decided(call: Awaitable[Reply | NotTaken | Unknown], *statuses: int) -> Reply:
    """For reads: the reply if it has one of these statuses. Anything else raises `Unanswered`."""
    reply = await call
    if isinstance(reply, Reply) and reply.status in statuses:
        return reply
    raise Unknown(f"HTTP {reply.status}.") if isinstance(reply, Reply) else reply


async def beforehand[T](read: Awaitable[T]) -> T:
    """A read that fails before the write has left proves that the write did nothing."""
    try:
        return await read
    except Unknown as unknown:
        raise NotTaken(unknown.cause) from None


def new_session() -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout(total=120))
    # aiohttp resends a PUT when a connection drops. Only the journal may decide that, and there is no public switch.
    session._retry_connection = False
    return session


def undecided(status: int, headers: Mapping[str, str]) -> NotTaken | Unknown | None:
    """The statuses that no provider's refusal or receipt may be read from."""
    if status == 429:
        return NotTaken("HTTP 429: rate limited.", retry_after(headers) or timedelta(seconds=5))
    if status in (401, 403):
        return NotTaken(f"HTTP {status}: the credentials were not accepted.")
    if status >= 500 or status == 408 or 300 <= status < 400:
        return Unknown(f"HTTP {status}.")
    return None


def retry_after(headers: Mapping[str, str]) -> timedelta | None:
    """None if there is none, or if it is too long to be meant."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,9}", value):
        pause = timedelta(seconds=int(value))
    elif moment := _http_date(value):
        pause = max(moment - datetime.now(UTC), timedelta(0))
    else:
        return None
    return pause if pause <= LONGEST_PAUSE else None


def _http_date(value: str) -> datetime | None:
    try:
        return parsedate_to_datetime(value).replace(tzinfo=UTC)
    except ValueError:
        return None
