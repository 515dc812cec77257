"""The source and the index, each made once for a worker. OpenSearch's SDK is loaded when it is first needed."""

from onceward.lowlevel import per_worker, services
from scenarios.articles.cms import Cms
from scenarios.articles.settings import SearchSettings
lazy from scenarios.articles.opensearch import SearchIndex


@per_worker
def cms() -> Cms:
    return Cms(SearchSettings.get(), services().http)


@per_worker
def index() -> SearchIndex:
    return SearchIndex(SearchSettings.get())
