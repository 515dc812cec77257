"""The Durable client, behind the ledger's `Engine` port."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import grpc
from durabletask.client import AsyncTaskHubGrpcClient, OrchestrationStatus

from onceward.domain.checkpoint import HINT, Checkpoint, instance_id
from onceward.domain.engine import LiveRun
from onceward.domain.problems import Unavailable

_LIVE = (
    OrchestrationStatus.PENDING,
    OrchestrationStatus.RUNNING,
    OrchestrationStatus.CONTINUED_AS_NEW,
    OrchestrationStatus.SUSPENDED,
)
PROBE = "onceward_probe"
PROBE_SECONDS = 3


@contextmanager
def _expecting(*codes: grpc.StatusCode) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        if error.code() not in codes:
            raise Unavailable(f"The Durable engine answered {error.code().name}.") from error


class DurableEngine:
    def __init__(self, client: AsyncTaskHubGrpcClient) -> None:
        self._client = client

    async def start(self, orchestrator: str, step: Checkpoint) -> None:
        instance = instance_id(step["work_id"], step["run"])
        with _expecting(grpc.StatusCode.ALREADY_EXISTS):
            await self._client.schedule_new_orchestration(orchestrator, input=step, instance_id=instance)

    async def hint(self, instance: str) -> bool:
        with _expecting(grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION):
            await self._client.raise_orchestration_event(instance, HINT)
            return True
        return False

    async def find(self, instance: str) -> LiveRun | None:
        with _expecting():
            state = await self._client.get_orchestration_state(instance)
        if state is None or state.runtime_status not in _LIVE:
            return None
        if state.runtime_status is OrchestrationStatus.SUSPENDED:
            return LiveRun(datetime.now(UTC))  # an operator's doing
        status = json.loads(state.serialized_custom_status or "null") or {}
        paced_until = datetime.fromtimestamp(status.get("pacedUntil", 0), UTC)
        return LiveRun(max(state.last_updated_at.replace(tzinfo=UTC), paced_until))

    async def purge(self, created_before: datetime) -> None:
        """Only runs that have ended, whose histories nothing reads."""
        ended = [OrchestrationStatus.COMPLETED, OrchestrationStatus.FAILED, OrchestrationStatus.TERMINATED]
        with _expecting():
            await self._client.purge_orchestrations_by(datetime(2020, 1, 1, tzinfo=UTC), created_before, ended)

    async def is_idle(self) -> bool:
        instance = f"probe-{secrets.token_hex(8)}"
        with _expecting(grpc.StatusCode.DEADLINE_EXCEEDED):
            await self._client.schedule_new_orchestration(PROBE, instance_id=instance)
            try:
                await self._client.wait_for_orchestration_completion(instance, timeout=PROBE_SECONDS)
            except TimeoutError:
                return False
            await self._client.purge_orchestration(instance, recursive=False)
            return True
        return False
