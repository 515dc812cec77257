"""The level that `Workflow` is built on: records, transitions, the journal and state machines."""

from onceward.bulk.groups import Groups
from onceward.bulk.party import together
from onceward.domain import approvals, attention, journal
from onceward.domain.base import STORED, Json, address_of, digest, fold, optional, piles_up_marks
from onceward.domain.effects import (
    DRAFT,
    NOT_AFTER,
    REFERENCE,
    Absent,
    Answer,
    Contract,
    Finding,
    Leftovers,
    Sent,
    Target,
    TwoStepTarget,
    Unanswered,
    Untraceable,
)
from onceward.domain.engine import Engine
from onceward.domain.invariants import APPROVAL
from onceward.domain.outcomes import Result
from onceward.domain.pacing import LONGEST_SHARED_PAUSE
from onceward.domain.people import Person, Verb
from onceward.domain.problems import (
    Conflict,
    Invalid,
    NotConfigured,
    NotFound,
    TooLarge,
    Unauthenticated,
    Unavailable,
    Unreadable,
    causes,
)
from onceward.domain.records import Doubt, Effect, Interruption, Outcome, Resolution, Watermark
from onceward.domain.resolutions import ABANDONED
from onceward.domain.work import ID_PATTERN, State, Submission, Work, next_backoff
lazy from onceward.ledger import admission, dispatch, lists
lazy from onceward.ledger.context import READ_TIMEOUT, StepContext, unchanged
lazy from onceward.ledger.inbox import Message
lazy from onceward.ledger.keys import place
lazy from onceward.ledger.locks import acquire_lock
lazy from onceward.ledger.records import AnyWork, Record, utcnow
lazy from onceward.ledger.register import Register, Update
lazy from onceward.runtime.children import cancel_children
lazy from onceward.runtime.driver import Driver, Tasks
lazy from onceward.runtime.engine import DurableEngine
lazy from onceward.runtime.limiter import Limiter
lazy from onceward.runtime.services import per_worker, services
lazy from onceward.runtime.settings import BaseUrl, is_loopback
lazy from onceward.runtime.slices import take_along
lazy from onceward.runtime.state_machine import StateMachine
lazy from onceward.runtime.step import Step, Traffic

__all__ = [
    "ABANDONED",
    "APPROVAL",
    "DRAFT",
    "ID_PATTERN",
    "LONGEST_SHARED_PAUSE",
    "NOT_AFTER",
    "READ_TIMEOUT",
    "REFERENCE",
    "STORED",
    "Absent",
    "Answer",
    "AnyWork",
    "BaseUrl",
    "Conflict",
    "Contract",
    "Doubt",
    "Driver",
    "DurableEngine",
    "Effect",
    "Engine",
    "Finding",
    "Groups",
    "Interruption",
    "Invalid",
    "Json",
    "Leftovers",
    "Limiter",
    "Message",
    "NotConfigured",
    "NotFound",
    "Outcome",
    "Person",
    "Record",
    "Register",
    "Resolution",
    "Result",
    "Sent",
    "State",
    "StateMachine",
    "Step",
    "StepContext",
    "Submission",
    "Target",
    "Tasks",
    "TooLarge",
    "Traffic",
    "TwoStepTarget",
    "Unanswered",
    "Unauthenticated",
    "Unavailable",
    "Unreadable",
    "Untraceable",
    "Update",
    "Verb",
    "Watermark",
    "Work",
    "acquire_lock",
    "address_of",
    "admission",
    "approvals",
    "attention",
    "cancel_children",
    "causes",
    "digest",
    "dispatch",
    "fold",
    "is_loopback",
    "journal",
    "lists",
    "next_backoff",
    "optional",
    "per_worker",
    "piles_up_marks",
    "place",
    "services",
    "take_along",
    "together",
    "unchanged",
    "utcnow",
]
