"""Stripe's PaymentIntents. A payment method's id chooses its behaviour, as in Stripe's test mode."""

import asyncio
import hashlib
import hmac
import json
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import ClientError, ClientSession, web

from onceward.kit import Json, World

API_KEY, WEBHOOK_SECRET = "sk_test_sandbox", "whsec_sandbox"
KEY_WINDOW = 24 * 3600
_OPEN = ("requires_payment_method", "requires_confirmation", "requires_action")
_LEAST = {"gbp": 30, "ugx": 200_000, "idr": 900_000}
"""About half a US dollar, in minor units."""
_DECLINES = {"pm_card_chargeDeclined": "card_declined", "pm_card_authenticationRequired": "authentication_required"}

type Outcome = tuple[int, Json]


def signature(body: str, at: float | None = None) -> str:
    stamp = int(at or time.time())
    return f"t={stamp},v1={hmac.new(WEBHOOK_SECRET.encode(), f'{stamp}.{body}'.encode(), hashlib.sha256).hexdigest()}"


def _error(status: int, kind: str, code: str, **more: object) -> Outcome:
    return status, {"error": {"type": kind, "code": code, "message": f"The sandbox says {code}.", **more}}


class Stripe:
    def __init__(self, world: World, session: ClientSession, endpoint: str) -> None:
        self._world, self._session, self._endpoint = world, session, endpoint
        self._intents = world.all("stripe_intents")
        self._calls: deque[float] = deque(maxlen=1000)
        self._in_use: set[str] = set()
        self._deliveries: set[asyncio.Task[None]] = set()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/stripe/v1/payment_intents{rest:.*}", self._handle),
            web.post("/sandbox/stripe/{id}/{outcome}", self._settle),
        ]

    def _is_over_the_limit(self) -> bool:
        now, limit = time.monotonic(), self._world.knobs.get("stripe_calls_per_second", 25)
        if limit and len(self._calls) >= limit and self._calls[-limit] > now - 1:
            self._world.record("stripe.throttled")
            return True
        self._calls.append(now)
        return False

    async def _handle(self, request: web.Request) -> web.Response:
        status, body = _error(401, "invalid_request_error", "api_key_invalid")
        if request.headers.get("Authorization") != f"Bearer {API_KEY}":
            return web.json_response(body, status=status)
        if self._is_over_the_limit():
            status, body = _error(429, "invalid_request_error", "rate_limit")
            return web.json_response(body, status=status, headers={"Stripe-Rate-Limited-Reason": "global-rate"})
        text, key = await request.text(), request.headers.get("Idempotency-Key", "")
        seen, fingerprint = self._world.all("stripe_keys").get(key), request.path + text
        if key in self._in_use:
            status, body = _error(409, "invalid_request_error", "idempotency_key_in_use")
        elif seen and self._world.now() < seen["at"] + KEY_WINDOW:
            if seen["request"] == fingerprint:
                return web.json_response(seen["body"], status=seen["status"], headers={"Idempotent-Replayed": "true"})
            status, body = _error(400, "idempotency_error", "idempotency_mismatch")
        else:
            status, body = self._execute(request.match_info["rest"].split("/")[1:], dict(parse_qsl(text)), key)
            if key:
                self._world.put(
                    "stripe_keys",
                    key,
                    {"at": self._world.now(), "request": fingerprint, "status": status, "body": body},
                )
                if self._world.knobs.get("stripe_webhooks") == "first":
                    self._in_use.add(key)
                    await asyncio.gather(*self._deliveries)
                    self._in_use.discard(key)
        return web.json_response(body, status=status)

    def _execute(self, path: list[str], form: dict[str, str], key: str) -> Outcome:
        if not path:
            return self._create(form)
        if path[0] not in self._intents:
            return _error(404, "invalid_request_error", "resource_missing")
        actions: dict[str, Callable[[Json, str], Outcome]] = {"confirm": self._confirm, "cancel": self._cancel}
        return actions[path[1]](self._intents[path[0]], key) if path[1:] else (200, self._intents[path[0]])

    def _create(self, form: dict[str, str]) -> Outcome:
        if "missing" in form["customer"] + form["payment_method"]:
            return _error(400, "invalid_request_error", "resource_missing")
        if int(form["amount"]) < _LEAST.get(form["currency"], 50):
            return _error(400, "invalid_request_error", "amount_too_small")
        intent: Json = {name: form[name] for name in ("currency", "customer", "payment_method")}
        intent["metadata"] = {name[9:-1]: value for name, value in form.items() if name.startswith("metadata[")}
        intent |= {
            "id": f"pi_{form['customer'][4:]}_{secrets.token_hex(6)}",
            "object": "payment_intent",
            "amount": int(form["amount"]),
            "created": int(time.time()),
        }
        return 200, self._save(intent, status="requires_confirmation", amount_received=0, last_payment_error=None)

    def _confirm(self, intent: Json, key: str) -> Outcome:
        method = intent["payment_method"]
        self._world.record("stripe.confirm", intent=intent["id"], customer=intent["customer"], key=key)
        if intent["status"] not in _OPEN or method is None:
            return _error(400, "invalid_request_error", "payment_intent_unexpected_state", payment_intent=intent)
        if method in _DECLINES:
            return _error(402, "card_error", _DECLINES[method], payment_intent=self._fail(intent, _DECLINES[method]))
        if method == "pm_error500":
            return _error(500, "api_error", "indeterminate")  # and it may yet complete
        return 200, self._save(intent, status="processing") if method == "pm_processing" else self._succeed(intent)

    def _cancel(self, intent: Json, _key: str) -> Outcome:
        if intent["status"] not in _OPEN:
            return _error(400, "invalid_request_error", "payment_intent_unexpected_state", payment_intent=intent)
        self._world.record("stripe.cancel", intent=intent["id"], customer=intent["customer"])
        return 200, self._save(intent, "canceled", status="canceled")

    async def _settle(self, request: web.Request) -> web.Response:
        """Something outside the app's calls moves a payment: the bank, or the customer."""
        intent = self._intents[request.match_info["id"]]
        if intent["status"] in ("succeeded", "canceled"):
            raise web.HTTPConflict
        outcomes = {
            "succeed": lambda: self._succeed(intent),
            "underpay": lambda: self._succeed(intent, short=1),
            "edit": lambda: self._save(intent, "updated", last_payment_error=None),
            "fail": lambda: self._fail(intent, "card_declined"),
        }
        return web.json_response(outcomes[request.match_info["outcome"]]())

    def _succeed(self, intent: Json, short: int = 0) -> Json:
        charge, amount = f"ch_{secrets.token_hex(10)}", intent["amount"] - short
        facts = {name: intent[name] for name in ("customer", "currency")}
        facts |= {"method": intent["payment_method"], "prepared": intent.get("created")}
        self._world.record(
            "stripe.charge", id=charge, amount=amount, cycle=intent["metadata"].get("onceward_cycle"), **facts
        )
        return self._save(
            intent,
            "succeeded",
            status="succeeded",
            latest_charge=charge,
            amount_received=amount,
            last_payment_error=None,
        )

    def _fail(self, intent: Json, code: str) -> Json:
        self._world.record("stripe.decline", intent=intent["id"], customer=intent["customer"])
        failure = {"type": "card_error", "code": code}
        return self._save(
            intent, "payment_failed", status="requires_payment_method", payment_method=None, last_payment_error=failure
        )

    def _save(self, intent: Json, event: str | None = None, **changes: Any) -> Json:
        intent = intent | changes
        self._world.put("stripe_intents", intent["id"], intent)
        if event and self._world.knobs.get("stripe_webhooks") != "never":
            message = {"id": f"evt_{secrets.token_hex(10)}", "object": "event", "type": f"payment_intent.{event}"}
            delivery = asyncio.create_task(
                self._deliver(json.dumps(message | {"data": {"object": intent}}), intent["customer"])
            )
            self._deliveries.add(delivery)
            delivery.add_done_callback(self._deliveries.discard)
        return intent

    async def _deliver(self, body: str, customer: str) -> None:
        for pause in (0, 1, 5, 30):
            await asyncio.sleep(pause)
            with suppress(ClientError, TimeoutError):
                async with self._session.post(
                    self._endpoint, data=body, headers={"Stripe-Signature": signature(body)}
                ) as reply:
                    if reply.ok:
                        self._world.record("stripe.webhook", customer=customer, body=body)
                        return
