"""The sandbox's control routes, for tests, the demo and the drill."""

from dataclasses import dataclass
from typing import Any

import httpx

from onceward.local.waiting import until


class Sandbox:
    def __init__(self, url: str, transport: httpx.BaseTransport | None = None) -> None:
        self.url = url
        self.http = httpx.Client(base_url=f"{url}/sandbox/", trust_env=False, timeout=30, transport=transport)

    def call(self, method: str, path: str, **options: Any) -> Any:
        return self.http.request(method, path, **options).raise_for_status().json()

    def token(self, user: str, roles: list[str], **claims: Any) -> str:
        return str(self.call("POST", "token", json={"user": user, "roles": roles, "claims": claims})["token"])

    def roles(self) -> list[str]:
        """All that the app's workflows have."""
        return list(self.call("GET", "roles"))

    def log(self, event: str = "", **facts: object) -> list[dict[str, Any]]:
        """Entries whose event starts with `event` and that have these facts."""
        return list(self.call("GET", "log", params={"event": event, **facts}))

    def state(self, collection: str) -> dict[str, Any]:
        return dict(self.call("GET", f"state/{collection}"))

    def turn(self, **knobs: Any) -> None:
        """None puts a knob back."""
        self.call("PATCH", "knobs", json=knobs)

    def fault(self, do: str, **rule: Any) -> Fault:
        """Takes the fields of `faults.Rule`."""
        return Fault(self, self.call("POST", "faults", json={"do": do, **rule}))

    def reset(self) -> None:
        self.call("POST", "reset")


@dataclass(frozen=True)
class Fault:
    sandbox: Sandbox
    id: int

    @property
    def hits(self) -> int:
        return int(self._rule()["hits"])

    @property
    def struck(self) -> str:
        return str(self._rule()["struck"])

    @property
    def names(self) -> list[str]:
        return list(self._rule()["names"])

    def deliver(self) -> None:
        """Lets what it holds go on, and waits until that has taken effect."""
        self.release()
        until(lambda: (rule := self._rule())["delivered"] == rule["hits"], "the held requests")

    def _rule(self) -> dict[str, Any]:
        return dict(self.sandbox.call("GET", f"faults/{self.id}"))

    def wait(self, hits: int = 1) -> None:
        until(lambda: self.hits >= hits, "the fault to strike")

    def release(self) -> None:
        self.sandbox.call("DELETE", f"faults/{self.id}")
