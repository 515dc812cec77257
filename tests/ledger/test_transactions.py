"""Our body for a transaction, against the SDK's. test_storage_contract.py sends ours to Azurite."""

import json
from contextlib import suppress
from email import message_from_bytes

import pytest
from azure.core.credentials import AzureSasCredential
from azure.core.exceptions import AzureError, ServiceResponseError
from azure.data.tables.aio import TableClient

from onceward.ledger import transactions
from onceward.ledger.table import create, delete, put, replace, row

WRITES = [
    create(row("p|1", "a", '{"text": "\\r\\n--batch"}')),
    replace(row("p|1", "it's é", "x" * 40_000), """W/"datetime'2027-01-04T09%3A00%3A00Z'\""""),
    put(row("p|1", "c")),
    delete(row("p|1", "d~")),
]


async def sent_by(submit):
    """The request, read back by a MIME parser. It is stopped before it leaves."""
    requests = []

    def stop(request):
        requests.append(request.http_request)
        raise AzureError("Stopped.")

    options = {"credential": AzureSasCredential("sig=1"), "raw_request_hook": stop, "retry_total": 0}
    async with TableClient("http://127.0.0.1:1/account", "table", **options) as client:
        with suppress(AzureError):
            await submit(client, WRITES)
    request = requests[0]
    message = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body)
    (changeset,) = message.get_payload()
    versions = [request.headers[name] for name in ("x-ms-version", "DataServiceVersion", "MaxDataServiceVersion")]
    return request.url, versions, [(part.items(), operation(part.get_payload())) for part in changeset.get_payload()]


def operation(text):
    line, _, rest = text.partition("\r\n")
    inner = message_from_bytes(rest.encode())
    names = ("If-Match", "Content-Type", "Content-Length", "DataServiceVersion", "x-ms-version")
    return line, [inner[name] for name in names], json.loads(inner.get_payload() or "null")


async def test_it_says_what_the_sdk_s_says():
    ours = await sent_by(transactions.submit)
    assert len(ours[2]) == len(WRITES)
    assert ours == await sent_by(TableClient.submit_transaction)


def test_a_reply_that_is_cut_short_is_no_success():
    with pytest.raises(ServiceResponseError):
        transactions._etags('--changeset\r\n\r\nHTTP/1.1 204 No Content\r\nETag: W/"1"\r\n', 2)
