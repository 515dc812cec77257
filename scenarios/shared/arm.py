"""Azure Resource Manager through its SDK, which here neither repeats a request nor polls: the journal and timers do."""

import json
from collections.abc import AsyncIterable, Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from aiohttp import ClientConnectorError
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError, ServiceRequestError
from azure.core.pipeline import PipelineRequest
from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.core.pipeline.transport import AioHttpTransport
from azure.core.rest import HttpRequest
from azure.mgmt.resource.deployments.aio import DeploymentsMgmtClient
from azure.mgmt.resource.resources.aio import ResourceManagementClient

from onceward import NotTaken, Refused, Unknown
from onceward.http import Http, Reply, undecided
from onceward.lowlevel import Answer, Json, Sent, Unanswered, is_loopback, per_worker, services
from scenarios.shared.settings import ArmSettings

SETTLED = ("Succeeded", "Failed", "Canceled")
# The last two linger for a while after whatever held the resource has gone.
_BUSY = (
    "AnotherOperationInProgress",
    "Conflict",
    "ContainerAppLockConflict",
    "ContainerAppOperationInProgress",
    "ManagedEnvironmentOperationInProgress",
    "ResourceGroupBeingDeleted",
    "CannotDeleteResource",
    "InUseSubnetCannotBeDeleted",
)


@dataclass(frozen=True)
class Clients:
    resources: ResourceManagementClient
    deployments: DeploymentsMgmtClient


class _AllowHttp(SansIOHTTPPolicy[Any, Any]):
    def on_request(self, request: PipelineRequest[Any]) -> None:
        request.context["enforce_https"] = False


def parts(resource_id: str) -> tuple[str, str, str]:
    """An id's subscription, group and last name."""
    segments = resource_id.split("/")
    return segments[2], segments[4], segments[-1]


def error_of(reply: Reply) -> tuple[str, str]:
    """ARM's code, and its whole message."""
    try:
        body = reply.json()
    except ValueError:
        body = {}
    error = body.get("error") or body
    return error.get("code", ""), explain(error) or f"HTTP {reply.status}."


def explain(error: Json) -> str:
    """ARM nests the cause inside general errors, so the innermost come first."""
    inner = " ".join(map(explain, error.get("details") or []))
    return (inner or ": ".join(filter(None, [error.get("code"), error.get("message")])))[:1000]


def answer_of(reply: Reply, resource_id: str) -> Answer:
    if reply.status < 300:
        return Sent({"id": resource_id})
    code, message = error_of(reply)
    if not code:  # ARM always gives one, so this came from something on the way
        return Unknown(message)
    return NotTaken(message) if code in _BUSY else Refused(message)


class Arm:
    """Each call gives a reply that decides something, or raises `Unanswered`."""

    def __init__(self, settings: ArmSettings, credential: AsyncTokenCredential, http: Http) -> None:
        self.settings = settings

        @cache
        def clients(subscription: str) -> Clients:
            options: dict[str, Any] = {
                "base_url": settings.url,
                "retry_total": 0,
                "transport": AioHttpTransport(session=http.session, session_owner=False),
                "per_call_policies": [_AllowHttp()] if is_loopback(settings.url) else [],
            }
            return Clients(
                ResourceManagementClient(credential, subscription, **options),
                DeploymentsMgmtClient(credential, subscription, **options),
            )

        self._clients = clients

    def at(self, resource_id: str) -> Clients:
        return self._clients(parts(resource_id)[0])

    async def call(self, operation: Callable[..., Awaitable[object]], *arguments: object, **options: object) -> Reply:
        responses: list[Any] = []
        try:
            await operation(*arguments, raw_response_hook=lambda seen: responses.append(seen.http_response), **options)
        except AzureError as error:
            if not (responses and isinstance(error, HttpResponseError) and error.response is not None):
                raise _unanswered(error) from None
        response = responses[-1]
        reply = Reply(response.status_code, response.headers, response.content)
        answer = undecided(reply.status, reply.headers)
        if answer and error_of(reply)[0] != "RequestDisallowedByPolicy":
            raise answer
        if reply.status < 300 and reply.body and "json" not in reply.headers.get("Content-Type", ""):
            raise Unknown(f"HTTP {reply.status}, and the reply is not one of ARM's.")
        return reply

    async def read(
        self, operation: Callable[..., Awaitable[object]], *arguments: object, **options: object
    ) -> Json | None:
        """None if it doesn't exist."""
        reply = await self.call(operation, *arguments, **options)
        if reply.status not in (200, 404):
            raise Unknown(error_of(reply)[1])
        return dict(reply.json()) if reply.status == 200 else None

    async def get(self, resource_id: str, api_version: str) -> Json | None:
        return await self.read(self.at(resource_id).resources.resources.get_by_id, resource_id, api_version=api_version)

    async def request(self, resource_id: str, method: str, url: str, body: Json | None = None) -> Reply:
        """For what the SDK has no method for: an operation's status, and a provider's own actions."""
        if not url.startswith((f"{self.settings.url}/", "/subscriptions/")):
            raise Unknown("ARM named an address outside ARM, and no token is sent there.")
        request = HttpRequest(method, url, content=None if body is None else json.dumps(body))
        request.headers["Content-Type"] = "application/json"
        return await self.call(self.at(resource_id).resources.send_request, request)

    async def listed[T](self, pages: AsyncIterable[T]) -> list[T]:
        try:
            return [item async for item in pages]
        except AzureError as error:
            raise _unanswered(error) from None


def _unanswered(error: AzureError) -> Unanswered:
    response: Any = getattr(error, "response", None)
    if isinstance(error, ClientAuthenticationError):
        return NotTaken("The managed identity got no token, or ARM did not accept it.")
    if isinstance(error, ServiceRequestError) and isinstance(error.inner_exception, ClientConnectorError):
        return NotTaken("No connection could be made.")
    answer = response is not None and undecided(response.status_code, response.headers)
    return answer or Unknown(f"The call failed ({type(error).__name__}).")


@per_worker
def arm() -> Arm:
    return Arm(ArmSettings.get(), services().credential, services().http)
