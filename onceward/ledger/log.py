"""A log line for each stored transition, with ids and codes and never content."""

import logging
import traceback
from collections.abc import Iterable
from typing import Any

from onceward.domain.records import Entry
from onceward.domain.work import Work
from onceward.ledger.signals import signals

logger = logging.getLogger("onceward")
logger.setLevel(logging.INFO)


def log_entries(work: Work[Any], entries: Iterable[Entry]) -> None:
    for entry in entries:
        if entry.recovery:
            signals.recoveries.add(1, {"scenario": work.scenario, "action": entry.event})
        facts = {
            "action": entry.event,
            "workId": work.id,
            "inputId": entry.input_id,
            "phase": entry.phase,
            "version": work.version,
            "key": entry.key,
            "recovery": entry.recovery,
            "decision": entry.decision,
            "reason": entry.reason,
        }
        known = {name: value for name, value in facts.items() if value is not None}
        logger.info(" ".join(f"{name}={value}" for name, value in known.items()), extra=known)


def log_failure(action: str, error: BaseException, work_id: str = "-") -> None:
    """Logs where an exception came from, but not its message, which may quote what was being processed."""
    places = traceback.walk_tb(error.__traceback__)
    frames = "\n".join(
        f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}' for frame, line in places
    )
    logger.error("action=%s workId=%s error=%s\n%s", action, work_id, type(error).__name__, frames)
