"""The source of articles, under the contract in docs/search.md."""

from dataclasses import dataclass, field

from pydantic import ValidationError

from onceward import Unknown
from onceward.http import Http, decided
from onceward.lowlevel import causes
from scenarios.articles.article import Snapshot
from scenarios.articles.settings import SearchSettings

PAGE = 500


@dataclass
class Page:
    next: str | None
    snapshots: list[Snapshot] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Fetched:
    snapshot: Snapshot | None
    """None if the source doesn't know the article, or not yet."""


class Cms:
    def __init__(self, settings: SearchSettings, http: Http) -> None:
        self._url, self._http = settings.source_url, http
        self._headers = {"Authorization": f"Bearer {settings.source_token.get_secret_value()}"}

    async def fetch(self, article_id: str) -> Fetched:
        call = self._http.call("GET", f"{self._url}/article", params={"id": article_id}, headers=self._headers)
        reply = await decided(call, 200, 404)
        if reply.status == 404:
            return Fetched(None)
        snapshot = Snapshot.model_validate_json(reply.body)
        if snapshot.id != article_id:
            raise Unknown("The source answered with another article.")
        return Fetched(snapshot)

    async def page(self, cursor: str | None) -> Page:
        query = {"limit": str(PAGE)} | ({"cursor": cursor} if cursor else {})
        listing = (
            await decided(self._http.call("GET", f"{self._url}/articles", params=query, headers=self._headers), 200)
        ).json()
        page = Page(listing.get("next") or None)
        if page.next and page.next == cursor:
            raise Unknown("The source's cursor doesn't move.")
        for item in listing["items"]:
            try:
                page.snapshots.append(Snapshot.model_validate(item))
            except ValidationError as error:
                page.unreadable.append(f"{str(item)[:100]}: {causes(error.errors())}")
        return page
