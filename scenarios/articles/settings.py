from datetime import timedelta
from typing import Annotated

from pydantic import Field

from onceward import Duration, Secret, Settings, SigningKey
from onceward.lowlevel import BaseUrl, Json


class SearchSettings(Settings, env_prefix="ONCEWARD_SEARCH_"):
    """The CMS, and the OpenSearch index that follows it."""

    source_url: BaseUrl
    """The CMS's base URL, under the contract in docs/search.md."""
    source_token: Secret
    """A bearer token for it."""
    notice_secret: SigningKey
    """The Standard Webhooks secret with which it signs notices."""
    url: BaseUrl
    """OpenSearch."""
    username: str | None = None
    """For basic authentication."""
    password: Secret | None = None
    """Its password."""
    alias: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,99}$")] = "articles"
    """The name to search. It is an alias that hides tombstones, made with its index if it is missing."""
    content_mapping: Json | None = None
    """Your own mapping of the field `content`, as JSON. It is used when the index is made."""
    coalesce: Duration = timedelta(seconds=1)
    """The wait before a write, so that a burst costs one. It doubles while an article keeps changing, to 32 times."""
    reconcile_every: Duration = timedelta(hours=6)
    """How often the whole source is compared with the index. 0 leaves that to an operator."""
    timeout: Duration = timedelta(seconds=30)
    """How long to wait for a reply."""
