"""A task hub in memory, and its client. tests/e2e/test_engine_contract.py holds them to the Durable extension."""

import asyncio
import json
import warnings
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any

import grpc
from azure.durable_functions.testing import execute_entity
from durabletask.client import OrchestrationStatus
from durabletask.entities import EntityInstanceId

from onceward.ledger.log import log_failure
from onceward.testing.loop import VirtualLoop
from onceward.testing.orchestration import Instance, copied
from onceward.testing.wire import Call, Channel, Garbled, NoReply, TurnedAway, Wire

HINT = "a hint"


class Refusal(grpc.RpcError):
    def __init__(self, code: grpc.StatusCode) -> None:
        super().__init__(code.name)
        self._code = code

    def code(self) -> grpc.StatusCode:
        return self._code


class Hub:
    def __init__(
        self,
        loop: VirtualLoop,
        orchestrators: Mapping[str, Callable[..., Any]],
        entities: Mapping[str, Callable[..., Any]],
        run_activity: Callable[[str, Any], Awaitable[Any]],
    ) -> None:
        self.loop, self.orchestrators, self._entities, self.run_activity = loop, orchestrators, entities, run_activity
        self.instances: dict[str, Instance] = {}
        self._states: dict[str, Any] = {}

    def start(self, name: str, instance_id: str, given: Any) -> Instance:
        """An instance that has ended gives way to a new one."""
        if instance_id in self.instances and not self.instances[instance_id].ended.is_set():
            raise Refusal(grpc.StatusCode.ALREADY_EXISTS)
        self.instances[instance_id] = Instance(self, name, instance_id, given)
        return self.instances[instance_id]

    def send(self, instance_id: str, name: str, data: Any = None) -> None:
        if instance_id not in self.instances:
            raise Refusal(grpc.StatusCode.NOT_FOUND)
        if self.instances[instance_id].ended.is_set():
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION)
        self.instances[instance_id].receive(name, data)

    async def run_child(self, name: str, instance_id: str, given: Any) -> Any:
        child = self.start(name, instance_id, given)
        await child.ended.wait()
        if child.status is not OrchestrationStatus.COMPLETED:
            raise RuntimeError(f"{instance_id} failed.")
        return child.output

    async def operate(self, entity: EntityInstanceId, operation: str, given: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the SDK's, about its own calls
            done = execute_entity(self._entities[entity.entity], operation, given, self._states.get(str(entity)))
            self._states[str(entity)] = done.get_state()
            return done.get_result()

    def failed(self, instance: Instance, error: Exception) -> None:
        log_failure("orchestration", error, instance.instance_id)

    def lose(self) -> None:
        """Activities that are under way go on, and their results reach nobody."""
        for instance in self.instances.values():
            instance.end(OrchestrationStatus.TERMINATED)
        self.instances, self._states = {}, {}


class HubClient:
    """As much of the Durable client as Onceward uses."""

    def __init__(self, hub: Hub, wire: Wire) -> None:
        self._hub, self._wire = hub, wire

    async def schedule_new_orchestration(self, name: str, *, input: Any = None, instance_id: str) -> str:  # noqa: A002
        await self._request("a start", lambda: self._hub.start(name, instance_id, copied(input)), writes=True)
        return instance_id

    async def raise_orchestration_event(self, instance_id: str, name: str, *, data: Any = None) -> None:
        await self._request(HINT, lambda: self._hub.send(instance_id, name, copied(data)), writes=True)

    async def get_orchestration_state(self, instance_id: str) -> Any:
        return await self._request("a look at a run", lambda: _state(self._hub.instances.get(instance_id)))

    async def wait_for_orchestration_completion(self, instance_id: str, *, timeout: float) -> Any:  # noqa: ASYNC109
        if instance := self._hub.instances.get(instance_id):
            await asyncio.wait_for(instance.ended.wait(), timeout)
        return _state(instance)

    async def purge_orchestration(self, instance_id: str, recursive: bool) -> None:
        self._hub.instances.pop(instance_id, None)

    async def purge_orchestrations_by(self, since: datetime, until: datetime, ended: list[OrchestrationStatus]) -> None:
        for name, instance in list(self._hub.instances.items()):
            if since <= instance.created_at.replace(tzinfo=UTC) <= until and instance.status in ended:
                del self._hub.instances[name]

    async def _request[R](self, label: str, act: Callable[[], R], *, writes: bool = False) -> R:
        async def arrive() -> R:
            return self._hub.loop.root.copy().run(act)

        try:
            return await self._wire.carry(Call(Channel.ENGINE, Channel.ENGINE, label, writes), arrive)
        except NoReply, Garbled, TurnedAway:
            raise Refusal(grpc.StatusCode.UNAVAILABLE) from None


def _state(instance: Instance | None) -> Any:
    return instance and SimpleNamespace(
        runtime_status=instance.status,
        last_updated_at=instance.current_utc_datetime,
        serialized_custom_status=json.dumps(instance.custom_status),
        serialized_output=json.dumps(instance.output),
    )
