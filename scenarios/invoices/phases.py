from enum import StrEnum, auto


class InvoicePhase(StrEnum):
    RECEIVED = auto()
    IN_REVIEW = auto()
    APPROVED = auto()
    POSTED = auto()
    REJECTED = auto()
    EXPIRED = auto()


class BatchPhase(StrEnum):
    ADMITTING = auto()
    POSTING = auto()
    PROCESSED = auto()
