"""Edits stored records, as time, another release or damage would."""

import json
from datetime import datetime

from azure.core import MatchConditions
from azure.core.exceptions import ResourceModifiedError
from azure.data.tables import TableClient, UpdateMode

from onceward.ledger import keys, table


def rows_of(stack):
    return TableClient.from_connection_string(stack.settings()["AzureWebJobsStorage"], "onceward")


def edit(stack, work_id, change):
    place = keys.shard(work_id), keys.record(work_id)
    with rows_of(stack) as rows:
        while True:
            entity = rows.get_entity(*place)
            change(record := json.loads(table.text_of(entity)))
            unchanged = {"etag": entity.metadata["etag"], "match_condition": MatchConditions.IfNotModified}
            try:
                return rows.update_entity(table.row(*place, json.dumps(record)), UpdateMode.REPLACE, **unchanged)
            except ResourceModifiedError:
                continue


def backdate(stack, work_id, by, *paths):
    """Moves times, named like `run.failingSince`, into the past."""

    def change(record):
        for path in paths:
            *parents, name = path.split(".")
            holder = record
            for parent in parents:
                holder = holder[parent]
            holder[name] = (datetime.fromisoformat(holder[name]) - by).isoformat()

    edit(stack, work_id, change)
