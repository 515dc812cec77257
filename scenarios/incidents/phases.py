from enum import StrEnum, auto


class IncidentPhase(StrEnum):
    COLLECTING = auto()
    PROPOSING = auto()
    IN_REVIEW = auto()
    ACTING = auto()
    VERIFYING = auto()
    VERIFIED = auto()
    UNVERIFIED = auto()
    NO_ACTION = auto()
    REJECTED = auto()
    EXPIRED = auto()
