"""Calls to Xero's accounting API: signing in, and staying inside its limits."""

import asyncio
import time
from datetime import timedelta
from typing import Any

lazy from aiohttp import encode_basic_auth

from onceward import NotTaken, Refused, Unknown
from onceward.http import Http, Reply, decided
from onceward.lowlevel import LONGEST_SHARED_PAUSE, Json, Limiter, Unanswered
from scenarios.invoices.settings import XeroSettings


class XeroApi:
    def __init__(self, settings: XeroSettings, http: Http) -> None:
        self._settings, self._http = settings, http
        self._token, self._token_expires, self._paused_until = "", 0.0, 0.0
        self._signing_in = asyncio.Lock()
        self.limiter = Limiter(settings.pace, settings.calls_at_once if settings.pace else 100)
        self.patience = settings.timeout / 8
        """How long an item may wait for others to share its call."""

    async def read(self, path: str, listed_as: str, query: dict[str, str] | None = None) -> list[Json]:
        reply = await self.call("GET", path, query or {})
        if reply.status != 200:
            raise Unknown(f"HTTP {reply.status}.")
        return list(reply.json()[listed_as])

    async def call(
        self, method: str, path: str, query: dict[str, str], key: str | None = None, **options: Any
    ) -> Reply:
        """A reply with the status 200 or 400. Anything else raises `Unanswered`."""
        # These waits end well before the journal's timeout, which would have to count as an unknown outcome.
        try:
            async with asyncio.timeout(self._settings.timeout.total_seconds() / 4):
                token = await self._access_token()
        except TimeoutError:
            raise NotTaken("No access token in time.") from None
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        headers |= {"Idempotency-Key": key} if key else {}
        headers |= {"xero-tenant-id": self._settings.tenant_id} if self._settings.tenant_id else {}
        async with self.limiter.turn(self._settings.timeout / 3):
            return await self._unless_paused(method, path, params=query, headers=headers, **options)

    async def _unless_paused(self, method: str, path: str, **options: Any) -> Reply:
        """The pacer hears of a 429 only after the step that got it, when this worker may have more calls lined up."""
        if (left := self._paused_until - time.monotonic()) > 0:
            raise NotTaken("Xero has asked for a pause.", timedelta(seconds=left))
        try:
            return await decided(self._http.call(method, f"{self._settings.url}/{path}", **options), 200, 400)
        except Unanswered as unanswered:
            match unanswered:
                case NotTaken(pause=None):
                    self._token_expires = 0
                case NotTaken(pause=timedelta() as pause):
                    self._paused_until = time.monotonic() + min(pause.total_seconds(), LONGEST_SHARED_PAUSE)
                case _:
                    pass
            raise

    async def _access_token(self) -> str:
        async with self._signing_in:
            if time.monotonic() >= self._token_expires:
                settings = self._settings
                login = encode_basic_auth(settings.client_id, settings.client_secret.get_secret_value())
                reply = await self._http.call(
                    "POST",
                    settings.token_url,
                    data={"grant_type": "client_credentials"},
                    headers={"Authorization": login},
                )
                if not isinstance(reply, Reply) or reply.status != 200:
                    raise NotTaken("Xero issued no access token.")
                grant = reply.json()
                self._token, self._token_expires = grant["access_token"], time.monotonic() + grant["expires_in"] - 60
            return self._token


def refusal(reply: Reply) -> Refused | Unknown:
    """What a 400 means."""
    body = reply.json()
    if body.get("Type") == "ValidationException":
        return Refused(errors_in(body["Elements"]))
    if body.get("Type") == "PostDataInvalidException":
        return Refused(body["Message"][:1000])  # such as a currency that Xero doesn't know
    return Unknown(f"HTTP {reply.status}.")


def errors_in(elements: list[Json]) -> str:
    return " ".join(error["Message"] for element in elements for error in element.get("ValidationErrors", []))[:1000]
