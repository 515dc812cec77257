from enum import StrEnum, auto


class SubscriptionPhase(StrEnum):
    SCHEDULED = auto()
    COLLECTING = auto()
    RETRYING = auto()
    PAST_DUE = auto()
    CANCELLED = auto()
    COMPLETED = auto()
