"""Entity group transactions, sent through the SDK's pipeline, which signs and retries them.

The SDK's own `submit_transaction` takes each row through the `email` package twice, at a cost of half a batch's time.
tests/ledger/test_transactions.py holds this body to the one that it writes.
"""

import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from azure.core.exceptions import HttpResponseError, ServiceResponseError
lazy from azure.core.rest import HttpRequest
lazy from azure.data.tables.aio import TableClient

type Row = dict[str, Any]
type Write = tuple[str, Row, dict[str, Any]]
"""An operation, as `submit_transaction` takes it."""

_METHODS = {"create": "POST", "update": "PUT", "upsert": "PUT", "delete": "DELETE"}
_STATUS = re.compile(r"^HTTP/1\.1 (\d{3})", re.MULTILINE)
_ETAG = re.compile(r"^ETag: *([^\r\n]*)", re.MULTILINE | re.IGNORECASE)


async def submit(client: TableClient, writes: Sequence[Write]) -> list[str]:
    """Each row's new ETag, which is empty for one that was deleted."""
    if len({row["PartitionKey"] for _, row, _ in writes}) > 1:  # which Azurite would take, and Azure would not
        raise ValueError("A transaction is within one partition.")
    account, batch, changeset = client.url.partition("?")[0].rstrip("/"), f"batch_{uuid4()}", f"changeset_{uuid4()}"
    versions = {"x-ms-version": client.api_version, "DataServiceVersion": "3.0"}
    lines = [f"--{batch}", f"Content-Type: multipart/mixed; boundary={changeset}", ""]
    for number, write in enumerate(writes):
        lines += [f"--{changeset}", "Content-Type: application/http", "Content-Transfer-Encoding: binary"]
        lines += [f"Content-ID: {number}", "", *_operation(f"{account}/{client.table_name}", write, versions)]
    body = "\r\n".join([*lines, f"--{changeset}--", "", f"--{batch}--", ""])
    headers = versions | {"MaxDataServiceVersion": "3.0;NetFx", "Accept": "application/json"}
    headers["Content-Type"] = f"multipart/mixed; boundary={batch}"
    request = HttpRequest("POST", f"{account}/$batch", headers=headers, content=body.encode())
    response = await client._client.send_request(request, stream=True)
    await response.read()
    if response.status_code != 202:
        raise HttpResponseError(response=response)
    return _etags(response.text(), len(writes))


def _operation(table: str, write: Write, versions: dict[str, str]) -> list[str]:
    verb, row, options = write
    partition, key = (quote(row[name].replace("'", "''"), safe="") for name in ("PartitionKey", "RowKey"))
    url = table if verb == "create" else f"{table}(PartitionKey='{partition}',RowKey='{key}')"
    headers, body = versions | {"Accept": "application/json;odata=minimalmetadata"}, ""
    if verb != "delete":
        body = json.dumps(row | {f"{name}@odata.type": "Edm.String" for name in row})
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
    if verb == "create":
        headers["Prefer"] = "return-no-content"
    elif verb != "upsert":
        headers["If-Match"] = options.get("etag", "*")
    return [f"{_METHODS[verb]} {url} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", body]


def _etags(reply: str, count: int) -> list[str]:
    """The reply has a part for each operation, or only one for the operation that failed."""
    _, *parts = _STATUS.split(reply)
    statuses = list(map(int, parts[::2]))
    if failed := [status for status in statuses if status >= 300]:
        error = HttpResponseError(f"An operation was answered {failed[0]}, so the transaction changed nothing.")
        error.status_code = failed[0]
        raise error
    if len(statuses) != count:
        raise ServiceResponseError("The reply to a transaction was cut short.")
    return [found[1] if (found := _ETAG.search(part)) else "" for part in parts[1::2]]
