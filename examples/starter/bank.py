"""Calls to the bank. Any client will do, so long as it never retries by itself."""

import httpx
from pydantic import Field

from onceward import Model, NotTaken, Refused, Secret, Settings, Url

_TLS = httpx.create_ssl_context()  # which is slow to make


class Bank(Settings, env_prefix="BANK_"):
    """The bank."""

    url: Url = Field(description="Its API.")
    token: Secret = Field(description="The bearer token for it.")


class Payment(Model):
    id: str


def _client(at: Bank) -> httpx.AsyncClient:
    headers = {"Authorization": f"Bearer {at.token.get_secret_value()}"}
    return httpx.AsyncClient(base_url=at.url, headers=headers, verify=_TLS)


async def pay(at: Bank, key: str, order: object) -> Payment:
    """`NotTaken` and `Refused` say that the bank did nothing. Anything else that this raises leaves that in doubt."""
    try:
        async with _client(at) as client:
            reply = await client.post("payments", json=order, headers={"Idempotency-Key": key})
    except httpx.ConnectError:
        raise NotTaken("No connection was made.") from None
    if reply.status_code in (401, 429):
        raise NotTaken(f"The bank answered {reply.status_code}.")
    if reply.status_code == 422:
        raise Refused(reply.json()["error"])
    return Payment.model_validate(reply.raise_for_status().json())


async def find(at: Bank, key: str) -> Payment | None:
    async with _client(at) as client:
        found = (await client.get("payments", params={"key": key})).raise_for_status().json()
    return Payment.model_validate(found) if found else None
