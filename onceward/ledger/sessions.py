"""Who is signed in to the console. A row holds no token, and only the digest of its cookie."""

import re
import secrets
from contextlib import suppress
from datetime import datetime

from azure.core.exceptions import AzureError

from onceward.domain.base import digest
from onceward.domain.people import Caller
from onceward.ledger import keys, table
from onceward.ledger.records import Ledger, utcnow

_PARTITION = "sessions"
_COOKIE = re.compile(r"([0-9]{14})-[0-9a-f]{64}")


async def begin(ledger: Ledger, caller: Caller, until: datetime) -> str:
    """The new session's cookie."""
    cookie = f"{keys.stamp(until)}-{secrets.token_hex(32)}"
    await ledger.table.commit(table.put(table.row(_PARTITION, _key(cookie), caller.model_dump_json(ensure_ascii=True))))
    await _remove_expired(ledger)
    return cookie


async def find(ledger: Ledger, cookie: str) -> Caller | None:
    if not (ours := _COOKIE.fullmatch(cookie)) or ours[1] <= keys.stamp(utcnow()):
        return None
    row = await ledger.table.get(_PARTITION, _key(cookie))
    return Caller.model_validate_json(table.text_of(row)) if row else None


async def end(ledger: Ledger, cookie: str) -> None:
    if _COOKIE.fullmatch(cookie):
        await ledger.table.commit(table.delete(table.row(_PARTITION, _key(cookie))))


def _key(cookie: str) -> str:
    """Those that expire first come first."""
    return f"{cookie.partition('-')[0]}|{digest(cookie)}"


async def _remove_expired(ledger: Ledger) -> None:
    with suppress(AzureError):  # another sign-in may be removing the same
        if expired := await ledger.table.keys(_PARTITION, "", keys.stamp(utcnow()), limit=table.MAX_TRANSACTION):
            await ledger.table.commit(*(table.delete(table.row(_PARTITION, key)) for key in expired))
