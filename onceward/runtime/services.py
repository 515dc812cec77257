"""What does I/O for every workflow, made once for a worker and only when first needed.

Imports are local because a worker has 30 seconds to start.
"""

import logging
import os
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, cached_property, wraps
from typing import Any

lazy from azure.core.credentials_async import AsyncTokenCredential
lazy from azure.data.tables.aio import TableClient
lazy from azure.identity.aio import ManagedIdentityCredential
lazy from azure.storage.blob.aio import ContainerClient, ExponentialRetry

from onceward.domain.problems import NotConfigured
from onceward.domain.records import Notification
from onceward.ledger.signals import signals
from onceward.runtime.core_settings import CoreSettings, NotifySettings
lazy from onceward.ledger.documents import Documents
lazy from onceward.ledger.inbox import Inbox
lazy from onceward.ledger.records import Ledger
lazy from onceward.ledger.table import Table
lazy from onceward.runtime.http import Http, new_session
lazy from onceward.runtime.insights import exporting
lazy from onceward.runtime.webhooks import Notifier

STORE = "onceward"
"""The name of the ledger's table, and of its blob container."""


class Services:
    """A property whose settings are missing raises `NotConfigured`, naming them."""

    def __init__(self) -> None:
        self.made: dict[Callable[[], Any], Any] = {}
        """What `per_worker` functions have given."""
        # At INFO these log every request, some of it users' content.
        for library in ("azure.core", "azure.identity", "azure.mgmt"):
            logging.getLogger(library).setLevel(logging.ERROR)
        if connection := os.environ.get("APPLICATIONINSIGHTS_CONNECTION_STRING"):
            signals.use(*exporting(connection))

    @cached_property
    def settings(self) -> CoreSettings:
        return CoreSettings.get()

    @cached_property
    def credential(self) -> AsyncTokenCredential:
        # Without this endpoint the credential would go looking for a metadata address.
        if not (os.environ.get("IDENTITY_ENDPOINT") and os.environ.get("IDENTITY_HEADER")):
            raise NotConfigured("Not configured: the app has no managed identity (IDENTITY_ENDPOINT is not set).")
        return ManagedIdentityCredential(client_id=self.settings.identity_client_id)

    def _storage(self, client: Any, service: str, **options: Any) -> Any:
        options |= {
            "connection_timeout": 5,
            "read_timeout": self.settings.storage_timeout.total_seconds(),
            "retry_total": 3,
        }
        if account := self.settings.storage_account:
            return client(f"https://{account}.{service}.core.windows.net", STORE, credential=self.credential, **options)
        if connection := self.settings.storage:
            return client.from_connection_string(connection.get_secret_value(), STORE, **options)
        raise NotConfigured("Not configured: ONCEWARD_STORAGE_ACCOUNT is not set.")

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(Table(self._storage(TableClient, "table", retry_backoff_factor=0.1)), self.settings.patience)

    @cached_property
    def documents(self) -> Documents:
        retry = ExponentialRetry(initial_backoff=0, increment_base=2, random_jitter_range=1)
        return Documents(self._storage(ContainerClient, "blob", retry_policy=retry))

    @cached_property
    def http(self) -> Http:
        return Http(new_session())

    @cached_property
    def notifier(self) -> Notifier | None:
        return Notifier(NotifySettings.get(), self.http) if os.environ.get(NotifySettings.variable("url")) else None

    async def notify(self, notice: Notification) -> bool:
        """False leaves the notice in the outbox, which is right too while the settings are wrong."""
        try:
            return self.notifier is None or await self.notifier.deliver(notice)
        except NotConfigured:
            return False

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.ledger)

    async def token(self, scope: str) -> str:
        return (await self.credential.get_token(scope)).token


current_services: ContextVar[Services | None] = ContextVar("services", default=None)
"""Set only in virtual time, where one process holds several workers."""


def services() -> Services:
    return current_services.get() or _of_this_process()


@cache
def _of_this_process() -> Services:
    return Services()


def per_worker[R](make: Callable[[], R]) -> Callable[[], R]:
    """Decorates a function that makes a client. Like `functools.cache`, but a simulated worker has its own."""

    @wraps(make)
    def get() -> R:
        made = services().made
        if get not in made:
            made[get] = make()
        result: R = made[get]
        return result

    return get
