"""Signed webhooks, following the Standard Webhooks specification."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from aiohttp import ClientTimeout
from pydantic import SecretStr
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from onceward.domain.base import Json
from onceward.domain.effects import Answer, Contract, Finding, Refused, Sent, Unknown, Untraceable
from onceward.domain.problems import Unauthenticated
from onceward.domain.records import Notice
from onceward.providers.http import Http, Reply
from onceward.settings.core import NotifySettings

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
    except (WebhookVerificationError, ValueError):
        raise Unauthenticated("The webhook's signature is missing, wrong or too old.") from None
    return headers["webhook-id"]


class Notifier:
    """Delivers at least once. A repeat has the same `webhook-id`, by which the receiver drops it."""

    def __init__(self, settings: NotifySettings, http: Http) -> None:
        self._settings, self._http = settings, http

    async def deliver(self, notice: Notice) -> bool:
        body = json.dumps({"type": notice.type, "timestamp": notice.at.isoformat(), "data": notice.data})
        headers = signed(self._settings.secret, notice.id, body)
        reply = await self._http.call("POST", self._settings.url, data=body, headers=headers, timeout=ClientTimeout(10))
        return isinstance(reply, Reply) and 200 <= reply.status < 300


@dataclass(frozen=True)
class WebhookTarget:
    """A signed POST as a journalled effect. Its `webhook-id` is the effect's key."""

    url: str
    secret: SecretStr
    http: Http
    contract: Contract
    content_type: str = "application/json"

    async def send(self, key: str, request: Json) -> Answer:
        body = json.dumps(request)
        headers = signed(self.secret, key, body) | {"Content-Type": self.content_type, "Idempotency-Key": key}
        reply = await self.http.call("POST", self.url, data=body, headers=headers)
        if not isinstance(reply, Reply):
            return reply
        if 200 <= reply.status < 300:
            return Sent({"id": key})
        # A conflict may be this very message, taken earlier or still being handled.
        return Unknown("HTTP 409.") if reply.status == 409 else Refused(f"HTTP {reply.status}.", covers_earlier=False)

    async def look_up(self, key: str, request: Json) -> Finding:
        return Untraceable()
