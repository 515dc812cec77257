"""Blobs, addressed by their work and their content. Storing one twice is harmless, and none can change."""

from collections.abc import Container
from contextlib import suppress
from datetime import datetime

from azure.core.exceptions import ResourceExistsError, ResourceModifiedError, ResourceNotFoundError
from azure.storage.blob.aio import ContainerClient

from onceward.domain.base import address_of
from onceward.domain.problems import NotFound


class Documents:
    def __init__(self, container: ContainerClient) -> None:
        self._container = container
        self._exists = False

    async def _ready(self) -> ContainerClient:
        if not self._exists:
            with suppress(ResourceExistsError):
                await self._container.create_container()
            self._exists = True
        return self._container

    async def put(self, work_id: str, content: bytes) -> str:
        address = address_of(work_id, content)
        await (await self._ready()).upload_blob(address, content, overwrite=True)
        return address

    async def get(self, address: str, offset: int | None = None, length: int | None = None) -> bytes:
        try:
            download = await self._container.download_blob(address, offset=offset, length=length)
        except ResourceNotFoundError:
            raise NotFound("This document has passed its retention period.") from None
        return await download.readall()

    async def purge(self, work_id: str, older_than: datetime, kept: Container[str] = ()) -> bool:
        """Whether only the `kept` are left. The condition spares one that a new input has just stored."""
        container, spared = await self._ready(), False
        async for name in container.list_blob_names(name_starts_with=f"{work_id}/"):
            if name in kept:
                continue
            try:
                with suppress(ResourceNotFoundError):
                    await container.delete_blob(name, if_unmodified_since=older_than)
            except ResourceModifiedError:
                spared = True
        return not spared

    async def ping(self) -> None:
        await self._container.exists()
