"""Calls to the bank and the shop. Any client will do, so long as it never retries by itself."""

from typing import Any

import httpx
from pydantic import Field

from onceward import Model, NotTaken, Refused, Secret, Settings, Url

_TLS = httpx.create_ssl_context()  # which is slow to make


class Providers(Settings, env_prefix="REFUNDS_"):
    """The bank and the shop."""

    bank_url: Url = Field(description="The bank's API.")
    shop_url: Url = Field(description="The shop's API.")
    token: Secret = Field(description="The bearer token for both.")


class Payment(Model):
    id: str


def _client(at: Providers) -> httpx.AsyncClient:
    headers = {"Authorization": f"Bearer {at.token.get_secret_value()}"}
    return httpx.AsyncClient(headers=headers, timeout=20, verify=_TLS)


async def tell(at: Providers, url: str, key: str, body: object) -> Any:
    """Whatever else this raises leaves the effect in doubt."""
    try:
        async with _client(at) as client:
            reply = await client.post(url, json=body, headers={"Idempotency-Key": key})
    except httpx.ConnectError:
        raise NotTaken("No connection was made.") from None
    if reply.status_code in (401, 429):
        raise NotTaken(f"It answered {reply.status_code}.")
    if reply.status_code == 422:
        raise Refused(reply.json()["error"])
    return reply.raise_for_status().json()


async def ask(at: Providers, url: str, key: str) -> Any:
    async with _client(at) as client:
        return (await client.get(url, params={"key": key})).raise_for_status().json()
