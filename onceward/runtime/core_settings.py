from datetime import timedelta

from pydantic import AliasChoices, Field

from onceward.runtime.settings import BaseUrl, Duration, Secret, Settings, SigningKey, Url


class CoreSettings(Settings, env_prefix="ONCEWARD_"):
    """The ledger and the sweeper."""

    storage: Secret | None = Field(None, validation_alias=AliasChoices("ONCEWARD_STORAGE", "AzureWebJobsStorage"))
    """Connection string of the ledger, for Azurite. Defaults to `AzureWebJobsStorage`."""
    storage_account: str | None = None
    """Storage account of the ledger, reached by managed identity. Wins over a connection string."""
    storage_timeout: Duration = timedelta(seconds=30)
    """How long to wait for a reply from it."""
    identity_client_id: str | None = None
    """Client id of a user-assigned managed identity."""
    sweep_schedule: str = "*/5 * * * * *"
    """When the sweeper runs, as NCRONTAB."""
    housekeeping_schedule: str = "30 */5 * * * *"
    """When queues are measured and old documents purged, as NCRONTAB."""
    retention: Duration = timedelta(days=90)
    """How long finished work keeps its documents, its engine history and its place in lists."""
    patience: Duration = timedelta(seconds=15)
    """How late a step may be before the sweeper looks for its run."""
    first_retry: Duration = timedelta(seconds=5)
    """The first wait after a provider fails to answer. Later waits widen to an hour."""


class OidcSettings(Settings, env_prefix="ONCEWARD_OIDC_"):
    """Who may call the API."""

    issuer: Url
    """The tokens' exact `iss`, such as `https://login.microsoftonline.com/TENANT/v2.0`."""
    audience: str
    """The tokens' exact `aud`: the API's client id."""


class ConsoleSettings(Settings, env_prefix="ONCEWARD_CONSOLE_"):
    """Sign-in to the console."""

    client_id: str
    """The app registration that signs people in, which can be the API's own."""
    scope: str
    """The API's delegated scope, such as `api://CLIENT_ID/access`."""
    client_secret: Secret | None = None
    """Its secret, which Entra ID requires of a web app."""
    url: BaseUrl | None = None
    """The app's public origin, if a proxy hides it. The redirect URI is this and `/api/console/callback`."""

    @property
    def scopes(self) -> str:
        """Entra ID promises the claims that identify a person only with `profile`."""
        return f"openid profile {self.scope}"


class NotifySettings(Settings, env_prefix="ONCEWARD_NOTIFY_"):
    """Where notifications go. Without a URL none are sent."""

    url: Url
    """Receives a signed POST for each notification."""
    secret: SigningKey
    """Standard Webhooks secret (`whsec_…`)."""
