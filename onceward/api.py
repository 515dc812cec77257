"""For a scenario's own routes and console pages. It loads FastAPI, so import it only from a `routes` module."""

from onceward.web.console.render import render
from onceward.web.context import (
    IdempotencyKey,
    WorkId,
    admit,
    change_and_wake,
    claim,
    current_caller,
    current_engine,
    operable,
    store,
)
from onceward.web.routes import Routes
from onceward.web.starters import parsed
from onceward.web.stopping import cancel
from onceward.web.views import Listing, Reason, Summary, accepted

__all__ = [
    "IdempotencyKey",
    "Listing",
    "Reason",
    "Routes",
    "Summary",
    "WorkId",
    "accepted",
    "admit",
    "cancel",
    "change_and_wake",
    "claim",
    "current_caller",
    "current_engine",
    "operable",
    "parsed",
    "render",
    "store",
]
