from durabletask.entities import DurableEntity

from scenarios.articles.article import articles

VERSIONS = "article_versions"


@articles.blueprint.entity_trigger(context_name="context", entity_name=VERSIONS)
class Versions(DurableEntity):
    """An article's round, and its highest observed and applied versions in that round.

    They only rise, so operations may repeat and reorder. Each controller feeds it the ledger's marks, which is also
    how a lost one is rebuilt.
    """

    def merge(self, marks: list[int]) -> list[int]:
        older, newer = sorted([self.get_state() or [0, 0, 0], marks])
        merged = [max(pair) for pair in zip(older, newer, strict=True)] if older[0] == newer[0] else newer
        self.set_state(merged)
        return merged
