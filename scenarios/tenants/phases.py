from enum import StrEnum, auto


class TenantPhase(StrEnum):
    CLAIMING = auto()
    DEPLOYING = auto()
    VERIFYING = auto()
    ACTIVATING = auto()
    ACTIVE = auto()
    DRAINING = auto()
    DELETING = auto()
    WATCHING = auto()
    CLEANED_UP = auto()
