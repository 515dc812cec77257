from enum import StrEnum, auto


class ArticlePhase(StrEnum):
    BEHIND = auto()
    IN_SYNC = auto()


class ReindexPhase(StrEnum):
    COMPARING = auto()
    RECONCILED = auto()
