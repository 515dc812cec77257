"""Signed webhooks, following the Standard Webhooks specification."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic import SecretStr
from standardwebhooks.webhooks import Webhook, WebhookVerificationError
lazy from aiohttp import ClientTimeout

from onceward.domain.base import Json
from onceward.domain.effects import Answer, Contract, Finding, Refused, Sent, Unknown, Untraceable
from onceward.domain.problems import Unauthenticated
from onceward.domain.records import Notification
from onceward.runtime.core_settings import NotifySettings
from onceward.runtime.http import Http, Reply
from onceward.runtime.services import services

SIGNATURE_LIFE = timedelta(minutes=5)
"""The standard's libraries turn away a message whose timestamp is older."""


def signed(secret: SecretStr, message_id: str, body: str) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret.get_secret_value()).sign(message_id, now, body),
    }


def verify(secret: SecretStr, headers: Mapping[str, str], body: bytes) -> str:
    """The message's id, if its signature is right and recent."""
    try:
        Webhook(secret.get_secret_value()).verify(body, dict(headers), json_parse=False)
    except WebhookVerificationError, ValueError:
        raise Unauthenticated("The webhook's signature is missing, wrong or too old.") from None
    return headers["webhook-id"]


class Notifier:
    """Delivers at least once. A repeat has the same `webhook-id`, by which the receiver drops it."""

    def __init__(self, settings: NotifySettings, http: Http) -> None:
        self._settings, self._http = settings, http

    async def deliver(self, notice: Notification) -> bool:
        body = json.dumps({"type": notice.type, "timestamp": notice.at.isoformat(), "data": notice.data})
        headers = signed(self._settings.secret, notice.id, body)
        reply = await self._http.call("POST", self._settings.url, data=body, headers=headers, timeout=ClientTimeout(10))
        return isinstance(reply, Reply) and 200 <= reply.status < 300


async def send_webhook(
    url: str, secret: SecretStr, key: str, message: Json, content_type: str = "application/json"
) -> None:
    """Posts a signed message whose `webhook-id` is the effect's key. Raises as an effect should."""
    body = json.dumps(message)
    headers = signed(secret, key, body) | {"Content-Type": content_type, "Idempotency-Key": key}
    reply = await services().http.call("POST", url, data=body, headers=headers)
    if not isinstance(reply, Reply):
        raise reply
    if reply.status == 409:  # which may be about this very message, taken earlier or still being handled
        raise Unknown("HTTP 409.")
    if reply.status >= 300:
        raise Refused(f"HTTP {reply.status}.", covers_earlier=False)


@dataclass(frozen=True)
class WebhookTarget:
    """`send_webhook` for an activity."""

    url: str
    secret: SecretStr
    contract: Contract

    async def send(self, key: str, request: Json) -> Answer:
        try:
            await send_webhook(self.url, self.secret, key, request)
        except Refused as refusal:
            return refusal
        return Sent({"id": key})

    async def look_up(self, key: str, request: Json) -> Finding:
        return Untraceable()
