"""What the ledger relies on from storage holds alike for Azurite and for the one in memory."""

import asyncio
from datetime import UTC, datetime, timedelta
from http.client import BadStatusLine

import pytest
from azure.core.exceptions import HttpResponseError, ResourceExistsError, ResourceModifiedError, ResourceNotFoundError
from azure.storage.blob.aio import ContainerClient

from onceward.domain.problems import NotFound
from onceward.ledger.documents import Documents
from onceward.ledger.table import MAX_TEXT, create, delete, put, replace, row, text_of
from onceward.testing.storage import MemoryContainer, MemoryTable, Storage
from onceward.testing.wire import Wire
from tests.support import unique


@pytest.fixture(params=["azurite", "memory"])
def table(request, ledger):
    return ledger.table if request.param == "azurite" else MemoryTable(Storage(), Wire())


@pytest.fixture(params=["azurite", "memory"])
async def documents(request, storage):
    async with ContainerClient.from_connection_string(storage.settings()["ONCEWARD_STORAGE"], unique("c")) as container:
        yield Documents(container if request.param == "azurite" else MemoryContainer(Storage(), Wire()))


async def test_a_row_comes_back_whole_with_its_etag(table):
    assert await table.get("p", "a") is None
    etag = await table.commit(create(row("p", "a", "x" * MAX_TEXT)))
    found = await table.get("p", "a")
    assert (text_of(found), found.metadata["etag"]) == ("x" * MAX_TEXT, etag)
    await table.commit(put(row("p", "a", "short")))
    assert text_of(await table.get("p", "a")) == "short"


async def test_conditions_fail_with_their_own_errors(table):
    first = await table.commit(create(row("p", "a", "1")))
    with pytest.raises(ResourceExistsError):
        await table.commit(create(row("p", "a", "2")))
    assert await table.commit(replace(row("p", "a", "1"), first)) != first
    with pytest.raises(ResourceModifiedError):
        await table.commit(replace(row("p", "a", "3"), first))
    with pytest.raises(ResourceNotFoundError):
        await table.commit(replace(row("p", "b", "3"), first))
    assert await table.commit(delete(row("p", "b"))) == ""


async def test_of_racing_writers_one_wins(table):
    etag = await table.commit(create(row("p", "a")))
    writes = (table.commit(replace(row("p", "a", str(n)), etag), put(row("p", f"by {n}"))) for n in range(8))
    (winner,) = (
        n for n, result in enumerate(await asyncio.gather(*writes, return_exceptions=True)) if isinstance(result, str)
    )
    assert await table.keys("p", "b", "c") == [f"by {winner}"]


@pytest.mark.parametrize(
    "spoiler",
    [
        [create(row("p", "taken"))],
        [replace(row("p", "taken"), "W/\"datetime'2020-01-01T00%3A00%3A00.0000000Z'\"")],
        [delete(row("p", "missing"))],
        [put(row("p", "new"))],
        [put(row("p", f"more {n}")) for n in range(100)],
    ],
    ids=["taken", "stale", "missing", "twice", "too many"],
)
async def test_a_transaction_is_all_or_nothing(table, spoiler):
    await table.commit(create(row("p", "taken")))
    with pytest.raises((HttpResponseError, BadStatusLine)):  # the SDK can't read how Azurite refuses too many
        await table.commit(create(row("p", "new")), *spoiler)
    assert await table.keys("p", "", "~") == ["taken"]


async def test_a_transaction_gives_its_first_etag_and_stays_in_one_partition(table):
    etag = await table.commit(create(row("p", "a")), *(put(row("p", f"b{n}")) for n in range(99)))
    assert etag == (await table.get("p", "a")).metadata["etag"]
    with pytest.raises(ValueError, match=r"(?i)partition"):
        await table.commit(put(row("p", "c")), put(row("q", "c")))


async def test_a_scan_is_ordered_and_leaves_out_its_bounds(table):
    await table.commit(*(put(row("p", key, key)) for key in ("due|2", "due|10", "due|", "due~", "Due|1", "due|a-b")))
    await table.commit(put(row("q", "due|1")))
    assert await table.keys("p", "due|", "due~") == ["due|10", "due|2", "due|a-b"]
    assert [text_of(each) async for each in table.scan("p", "due|10", "due~", limit=1)] == ["due|2"]


async def test_documents_are_read_in_parts_and_purged_by_work_and_age(documents):
    address, other = await documents.put("w-1", b"0123456789"), await documents.put("w-10", b"kept")
    assert await documents.put("w-1", b"0123456789") == address
    assert [await documents.get(address, *part) for part in ((), (2, 3), (8, 5))] == [b"0123456789", b"234", b"89"]
    assert not await documents.purge("w-1", datetime.now(UTC) - timedelta(minutes=1))
    assert await documents.purge("w-1", datetime.now(UTC) + timedelta(minutes=1))
    with pytest.raises(NotFound):
        await documents.get(address)
    assert await documents.get(other) == b"kept"


async def test_a_transaction_gives_each_row_s_etag(table):
    await table.commit(put(row("p", "old")))
    first, gone, second = await table.commit_for_etags(
        create(row("p", "a")), delete(row("p", "old")), create(row("p", "b"))
    )
    assert gone == ""
    assert all(await table.commit_for_etags(replace(row("p", "a", "1"), first), replace(row("p", "b", "1"), second)))
