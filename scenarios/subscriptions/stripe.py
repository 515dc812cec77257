"""Payments through Stripe's SDK.

An intent is made unconfirmed, its id is stored, and only then is it confirmed. One intent charges at most once and can
always be read by its id, so nothing here depends on the 24 hours for which Stripe keeps an idempotency key.
"""

import json
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import stripe
from aiohttp import ClientConnectorError, ClientTimeout

from onceward import NotTaken, Refused, Unknown
from onceward.http import Http, undecided
from onceward.lowlevel import (
    Absent,
    Answer,
    Contract,
    Finding,
    Json,
    Limiter,
    Sent,
    Unanswered,
    Unauthenticated,
    Untraceable,
)
from scenarios.subscriptions.payments import SPENT_KEY
from scenarios.subscriptions.settings import StripeSettings
from scenarios.subscriptions.subscription import Intent, Payment

stripe.enable_telemetry = False
logging.getLogger("stripe").setLevel(logging.ERROR)  # at INFO it logs every request

_TOLERANCE = 300


async def _nothing(_: Json) -> Finding:
    return Untraceable()


@dataclass(frozen=True)
class _Call:
    contract: Contract
    call: Callable[[str, Json], Awaitable[Answer]]
    find: Callable[[Json], Awaitable[Finding]] = _nothing

    async def send(self, key: str, request: Json) -> Answer:
        return await self.call(key, request)

    async def look_up(self, key: str, request: Json) -> Finding:
        return await self.find(request)


class Stripe:
    def __init__(self, settings: StripeSettings, http: Http) -> None:
        self._settings, self._limiter = settings, Limiter(settings.pace)
        self._intents = stripe.StripeClient(
            settings.api_key.get_secret_value(),
            base_addresses={"api": settings.url},
            max_network_retries=0,
            http_client=stripe.AIOHTTPClient(ClientTimeout(settings.timeout.total_seconds()), session=http.session),
        ).v1.payment_intents
        contract = Contract(settings.timeout, "Look up the payment in Stripe's dashboard.", fenced=True)
        self.prepare = _Call(replace(contract, harmless=True), self._create)
        self.charge = _Call(contract, self._confirm, self._find_charge)
        self.void = _Call(replace(contract, harmless=True), self._cancel)

    async def read(self, intent_id: str) -> Intent:
        found = await self._ask(self._intents.retrieve_async(intent_id))
        if isinstance(found, Refused):
            raise Unknown(found.cause)
        return found

    async def find_payment(self, intent_id: str) -> Finding:
        """Only an intent that has been paid counts."""
        intent = await self.read(intent_id)
        return Sent(intent.as_json()) if intent.state is Payment.PAID else Absent()

    async def cycle_of(self, intent_id: str) -> str | None:
        """None for a payment that this app didn't make."""
        found = await self._ask(self._intents.retrieve_async(intent_id))
        return None if isinstance(found, Refused) else found.cycle_id

    async def ping(self) -> None:
        """Asking for an intent that doesn't exist is refused only once the key has been accepted."""
        await self._ask(self._intents.retrieve_async("pi_onceward_doctor"))

    def event(self, body: bytes, signature: str) -> Json:
        try:
            secret = self._settings.webhook_secret.get_secret_value()
            stripe.WebhookSignature.verify_header(body, signature, secret, _TOLERANCE)
        except stripe.SignatureVerificationError, ValueError, TypeError:
            # The SDK's own message quotes part of the secret.
            raise Unauthenticated("The Stripe-Signature header is missing, wrong or too old.") from None
        return dict(json.loads(body))

    async def _create(self, key: str, request: Any) -> Answer:
        made = await self._ask(self._intents.create_async(request, {"idempotency_key": key}), may_give_up=True)
        return made if isinstance(made, Refused) else Sent({"id": made.id})

    async def _confirm(self, key: str, request: Json) -> Answer:
        call = self._intents.confirm_async(request["id"], {"off_session": True}, {"idempotency_key": key})
        answer = await self._ask(call)
        # A 402 or a 400 may be about an earlier request, so the intent itself is asked.
        try:
            intent = await self.read(request["id"]) if isinstance(answer, Refused) else answer
        except Unanswered as unread:
            return Unknown(unread.cause)  # the read was not taken, but the charge was
        if intent.state is not Payment.UNKNOWN:
            return Sent(intent.as_json())
        return answer if isinstance(answer, Refused) else Unknown("The intent is still unconfirmed.")

    async def _find_charge(self, request: Json) -> Finding:
        intent = await self.read(request["id"])
        return Absent() if intent.state is Payment.UNKNOWN else Sent(intent.as_json())

    async def _cancel(self, _key: str, request: Json) -> Answer:
        """Without the journal's key, under which a 500 would be repeated for a day. Cancelling twice is harmless."""
        answer = await self._ask(self._intents.cancel_async(request["id"]))
        intent = await self.read(request["id"]) if isinstance(answer, Refused) else answer
        if intent.closed or intent.state in (Payment.PAID, Payment.PENDING):
            return Sent(intent.as_json())
        return Unknown("The intent could not be cancelled.")

    async def _ask(
        self, call: Coroutine[Any, Any, stripe.PaymentIntent], *, may_give_up: bool = False
    ) -> Intent | Refused:
        try:
            with closing(call):
                async with self._limiter.turn(self._settings.timeout / 3):
                    return _intent((await call).to_dict())
        except stripe.StripeError as error:
            if isinstance(error.__cause__, ClientConnectorError):
                raise NotTaken("No connection could be made.") from None
            status, headers = error.http_status or 500, error.headers or {}
            if may_give_up and status >= 500 and headers.get("Idempotent-Replayed") == "true":
                return Refused(SPENT_KEY)
            if status == 409 or isinstance(error, stripe.IdempotencyError):
                raise Unknown("Another request with this key is under way, or differed.") from None
            if answer := undecided(status, headers):
                raise (answer if error.http_status else Unknown("The connection failed.")) from None
            if status < 400 or not isinstance(error.json_body, dict) or "error" not in error.json_body:
                raise Unknown(f"HTTP {status}, and the reply is not one of Stripe's.") from None
            return Refused((error.user_message or f"HTTP {status}.")[:500])


def _intent(found: Json) -> Intent:
    failure, charge = found.get("last_payment_error") or {}, found.get("latest_charge")
    states = {
        "succeeded": Payment.PAID,
        "processing": Payment.PENDING,
        "requires_capture": Payment.PENDING,
        "requires_action": Payment.DECLINED,  # nobody is there to authenticate
        "requires_payment_method": Payment.DECLINED if failure else Payment.UNKNOWN,
        "canceled": Payment.NOT_CHARGED,
    }
    return Intent(
        id=found["id"],
        state=states.get(found["status"], Payment.UNKNOWN),
        closed=found["status"] == "canceled",
        received=found.get("amount_received", found["amount"]),
        currency=found["currency"].upper(),
        charge=charge["id"] if isinstance(charge, dict) else charge,
        cause=failure.get("decline_code") or failure.get("code"),
        cycle_id=(found.get("metadata") or {}).get("onceward_cycle"),
    )
