"""One piece of work in a test."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from onceward.domain.base import Json
from onceward.local.client import Client
from onceward.runtime.parameters import as_json
from onceward.runtime.waits import Input


def body_of(value: BaseModel | Json) -> Json:
    return dict(as_json(type(value), value)) if isinstance(value, BaseModel) else value


class Handle:
    """Each action goes through the app's own API, raises `Refusal` if it is refused, and lets the work react."""

    def __init__(
        self, work_id: str, requester: str, person: Callable[[str], Client], settle: Callable[[], None]
    ) -> None:
        self.id, self._requester, self._person, self._settle = work_id, requester, person, settle

    @property
    def status(self) -> Json:
        """As `GET /api/work/ID` gives it."""
        return self._person("reader").status(self.id)

    @property
    def state(self) -> str:
        return str(self.status["state"])

    @property
    def phase(self) -> str:
        return str(self.status["phase"])

    @property
    def attention(self) -> str | None:
        """The reason why it has stopped for a person, if it has."""
        item = self.status["attention"]
        return str(item["reason"]) if item else None

    @property
    def effects(self) -> dict[str, str]:
        """Each effect in the journal, with its watermark."""
        return {name: effect["watermark"] for name, effect in self.status["effects"].items()}

    @property
    def timeline(self) -> list[Json]:
        return self._person("reader").timeline(self.id)

    def approve(self, by: str = "approver") -> None:
        self._decide(by, "approve", None)

    def reject(self, reason: str = "Not wanted.", by: str = "approver") -> None:
        self._decide(by, "reject", reason)

    def send_back(self, feedback: str, by: str = "approver") -> None:
        self._decide(by, "revise", feedback)

    def send(self, step: Input[Any], message: BaseModel | Json, by: str = "sender") -> None:
        self._post(by, f"{self.status['scenario']}/{self.id}/{step.name}", body_of(message))

    def resolve(self, resolution: str, reference: str | None = None, by: str = "operator") -> None:
        item = self.status["attention"]
        assert item, f"{self.id} has not stopped for a person. It is {self.state}, in the phase {self.phase}."
        self._person(by).resolve(item["id"], resolution, "The test says so.", reference)
        self._settle()

    def cancel(self, by: str = "operator") -> None:
        self._post(by, f"work/{self.id}/cancel")

    def withdraw(self) -> None:
        self._post(self._requester, f"work/{self.id}/withdraw")

    def _decide(self, by: str, decision: str, reason: str | None) -> None:
        approval = self.status["approval"]
        assert approval, f"{self.id} has asked for no approval. It is {self.state}, in the phase {self.phase}."
        self._person(by).decide(approval, decision, reason)
        self._settle()

    def _post(self, by: str, path: str, body: Json | None = None) -> None:
        self._person(by).call("POST", path, json=body)
        self._settle()
