"""Checks bearer tokens against an OpenID Connect issuer's published keys."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

import jwt
from aiohttp import ClientTimeout

from onceward.domain.base import Json
from onceward.domain.people import Caller, Person
from onceward.domain.problems import Unauthenticated, Unavailable
from onceward.runtime.core_settings import ConsoleSettings, OidcSettings
from onceward.runtime.http import Http, Reply
from onceward.runtime.services import per_worker, services

REFRESH_AT_MOST_EVERY = 300
REFRESH_AT_LEAST_EVERY = 3600
CLOCK_SKEW = 30
_ENTRA = ("https://login.microsoftonline.", "https://sts.windows.net/")


class Issuer:
    def __init__(self, settings: OidcSettings, http: Http) -> None:
        self.settings, self._http = settings, http
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._unknown_kid_at = -float("inf")
        self._refreshing = asyncio.Lock()

    async def caller(self, token: str) -> Caller:
        claims = await self._verify(token)
        # Entra ID's `sub` differs from one client to the next, so by it a requester could pass for someone else.
        if claims["iss"].startswith(_ENTRA) and not (claims.get("oid") and claims.get("tid")):
            raise Unauthenticated("The token has no `oid` or `tid`. Ask for it with the scope `profile`.")
        subject = claims.get("oid") or claims.get("sub")
        roles = claims.get("roles", [])
        if not subject or not isinstance(roles, list):
            raise Unauthenticated("The token names no subject, or its roles are not a list.")
        return Caller(
            person=Person(
                id=f"{claims.get('tid', claims['iss'])}/{subject}",
                name=str(claims.get("name") or claims.get("preferred_username") or subject)[:255],
            ),
            roles=frozenset(str(role).lower() for role in roles),
            human=bool(claims.get("scp")),
        )

    async def _verify(self, token: str) -> Json:
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            return jwt.decode(
                token,
                key,
                algorithms=["RS256"],
                issuer=self.settings.issuer,
                audience=self.settings.audience,
                leeway=CLOCK_SKEW,
                options={"require": ["exp", "iss", "aud"]},
            )
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"The token is not valid: {error}.") from None

    async def discover(self) -> Json:
        document: Json = await self._get(f"{self.settings.issuer.rstrip('/')}/.well-known/openid-configuration")
        return document

    async def redeem(self, client: ConsoleSettings, code: str, verifier: str, redirect_uri: str) -> str:
        """The access token for an authorization code."""
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": verifier,
            "redirect_uri": redirect_uri,
        }
        form |= {"client_id": client.client_id, "scope": client.scopes}
        form |= {"client_secret": client.client_secret.get_secret_value()} if client.client_secret else {}
        reply = await self._http.call(
            "POST", (await self.discover())["token_endpoint"], data=form, timeout=ClientTimeout(10)
        )
        if not isinstance(reply, Reply) or reply.status != 200:
            raise Unauthenticated("The issuer gave no token for this sign-in.")
        return str(reply.json()["access_token"])

    async def _key(self, kid: str | None) -> jwt.PyJWK:
        if self._is_stale(kid):
            async with self._refreshing:
                if self._is_stale(kid):
                    await self._refresh(kid)
        if kid not in self._keys:
            raise Unauthenticated("The token is signed with a key that its issuer doesn't publish.")
        return self._keys[kid]

    def _is_stale(self, kid: str | None) -> bool:
        now = time.monotonic()
        if now - self._fetched_at > REFRESH_AT_LEAST_EVERY:
            return True
        # Anyone can send an unknown kid, so it may prompt only so many fetches.
        return kid not in self._keys and now - self._unknown_kid_at > REFRESH_AT_MOST_EVERY

    async def _refresh(self, kid: str | None) -> None:
        had_keys = bool(self._keys)
        try:
            published = jwt.PyJWKSet.from_dict(await self._get((await self.discover())["jwks_uri"]))
            self._keys = {key.key_id: key for key in published.keys if key.key_type == "RSA"}
            self._fetched_at = time.monotonic()
        except Unavailable, jwt.PyJWTError, KeyError:
            if not had_keys:
                raise Unavailable("The token issuer's keys could not be fetched.") from None
            # The last good set stays, and the issuer is left alone for a while.
            self._fetched_at = time.monotonic() - REFRESH_AT_LEAST_EVERY + REFRESH_AT_MOST_EVERY
        if had_keys and kid not in self._keys:
            self._unknown_kid_at = time.monotonic()

    async def _get(self, url: str) -> Any:
        reply = await self._http.call("GET", url, timeout=ClientTimeout(10))
        try:
            if isinstance(reply, Reply) and reply.status == 200:
                return reply.json()
        except ValueError:
            pass
        raise Unavailable("The token issuer doesn't answer.")


def expiry_of(token: str) -> datetime:
    """Of a token that `Issuer.caller` has accepted."""
    return datetime.fromtimestamp(int(jwt.decode(token, options={"verify_signature": False})["exp"]), UTC)


@per_worker
def issuer() -> Issuer:
    return Issuer(OidcSettings.load(), services().http)
