"""The commits of work that moves together, in shared transactions."""

from collections.abc import Sequence
from itertools import accumulate, chain

from azure.core.exceptions import HttpResponseError

from onceward.bulk.groups import Groups
from onceward.bulk.party import has_company
from onceward.domain.effects import Refused
from onceward.ledger import keys
from onceward.ledger.table import MAX_TRANSACTION, Table
from onceward.ledger.transactions import Write

_CHARACTERS_IN_A_ROW = 15_000
"""A row that holds more counts as several, so a transaction stays under 4 MiB even if every character is escaped."""


class SharedCommits:
    """Each commit's first row is a record, written on a condition. So one that is tried again can't land twice."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._shards = {
            shard: Groups(self._commit_all, MAX_TRANSACTION, weight=_rows, heaviest=MAX_TRANSACTION)
            for shard in keys.SHARDS
        }

    async def commit(self, *writes: Write) -> str:
        """Like `Table.commit`."""
        if not has_company():
            return await self._table.commit(*writes)
        return await self._shards[writes[0][1]["PartitionKey"]](writes)

    async def _commit_all(self, commits: list[Sequence[Write]]) -> list[str]:
        try:
            etags = await self._table.commit_for_etags(*chain(*commits))
        except HttpResponseError as error:
            if len(commits) > 1 and (error.status_code or 400) < 500:
                raise Refused from error  # by the fault of one, such as a race that it lost
            raise
        return [etags[first] for first in accumulate(map(len, commits[:-1]), initial=0)]


def _rows(writes: Sequence[Write]) -> int:
    return sum(1 + sum(map(len, row.values())) // _CHARACTERS_IN_A_ROW for _, row, _ in writes)
