"""A client for the app's HTTP API, local or deployed."""

import uuid
from collections.abc import Iterator, Sequence
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from onceward.domain.base import Json
from onceward.local.waiting import until
from onceward.runtime.settings import is_loopback


class Refusal(Exception):
    """The app answered with a problem document."""

    def __init__(self, status: int, problem: Json) -> None:
        super().__init__(problem.get("detail") or f"The app answered {status}.")
        self.status, self.problem = status, problem


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


class Client:
    def __init__(self, url: str, token: str, transport: httpx.BaseTransport | None = None) -> None:
        base, headers = f"{url.rstrip('/').removesuffix('/api')}/api/", {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=base,
            headers=headers,
            timeout=120,
            trust_env=not is_loopback(url),
            verify=_tls(),
            transport=transport,
        )

    def call(self, method: str, path: str, **options: Any) -> Json:
        return dict(self.request(method, path, **options).json())

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        reply = self.http.request(method, path, **options)
        if not reply.is_success:
            raise Refusal(reply.status_code, reply.json() if "json" in reply.headers.get("content-type", "") else {})
        return reply

    def start(self, starter: str, body: object = None, key: str | None = None, **options: Any) -> Json:
        return self.call("POST", starter, json=body, headers={"Idempotency-Key": key or str(uuid.uuid4())}, **options)

    def status(self, work_id: str) -> Json:
        return self.call("GET", f"work/{work_id}")

    def timeline(self, work_id: str, after: int = 0) -> list[Json]:
        entries: list[Json] = []
        while (page := self.call("GET", f"work/{work_id}/timeline", params={"after": after}))["entries"]:
            entries, after = entries + page["entries"], page["after"]
        return entries

    def items(self, path: str, **filters: object) -> Iterator[Json]:
        page: Json = {"next": None}
        while True:
            page = self.call("GET", path, params=_given(filters | {"cursor": page["next"]}))
            yield from page["items"]
            if not page["next"]:
                return

    def decide(
        self, approval: Json, decision: str = "approve", reason: str | None = None, options: Sequence[str] = ()
    ) -> Json:
        verdict = {"decision": decision, "fingerprint": approval["fingerprint"], "reason": reason, "options": options}
        return self.call("POST", f"approvals/{approval['id']}/decision", json=verdict)

    def resolve(self, item_id: str, resolution: str, reason: str, reference: str | None = None) -> Json:
        ruling = {"resolution": resolution, "reason": reason, "reference": reference}
        return self.call("POST", f"attention/{item_id}/resolution", json=ruling)

    def hint(self, work_id: str, name: str = "wake") -> Json:
        return self.call("POST", f"work/{work_id}/events/{name}")

    def wait(self, work_id: str, *wanted: str, seconds: float = 60) -> Json:
        """The status, once its state or phase is one of these. Survives a worker that is restarting."""
        latest: Json = {}

        def reached() -> Json | None:
            try:
                latest.update(self.status(work_id))
            except Refusal as refusal:
                if refusal.status < 500:
                    raise
            return latest if {latest.get("state"), latest.get("phase")} & set(wanted) else None

        try:
            return until(reached, f"{work_id} to be {' or '.join(wanted)}", seconds)
        except TimeoutError as error:
            error.add_note(
                f"It is {latest.get('state')}, in the phase {latest.get('phase')}: {latest.get('attention')}"
            )
            raise


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
