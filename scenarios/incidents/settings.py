from datetime import timedelta

from onceward import Duration, Secret, Settings, SigningKey, Url
from onceward.lowlevel import BaseUrl
from scenarios.incidents.policy import AppName, Policy


class IncidentSettings(Settings, env_prefix="ONCEWARD_INCIDENTS_"):
    """The incident agent."""

    policy: dict[AppName, Policy]
    """What may be done to which Container App, as JSON. See docs/incidents.md."""
    model_url: BaseUrl
    """An OpenAI-compatible API, such as `https://NAME.openai.azure.com/openai/v1`."""
    model: str
    """The model, or its deployment's name."""
    model_key: Secret | None = None
    """An API key. Without one, the managed identity is used."""
    prometheus_url: BaseUrl | None = None
    """Prometheus's base URL. Without it, metrics are missing and nothing is verified."""
    prometheus_scope: str | None = None
    """For Azure Monitor's Prometheus: `https://prometheus.monitor.azure.com/.default`."""
    metrics_query: str = 'up{app="$app"}'
    """PromQL for evidence, over the last half hour."""
    verify_query: str = 'min(min_over_time(up{app="$app"}[$window]))'
    """PromQL that is 1 when the app is well. `$window` reaches back no further than the remediation."""
    workspace_id: str | None = None
    """A Log Analytics workspace. Without it, logs are missing."""
    logs_url: BaseUrl = "https://api.loganalytics.io"
    """The Logs query API."""
    logs_query: str = (
        "ContainerAppConsoleLogs_CL | where ContainerAppName_s == '$app' "
        "| top 100 by TimeGenerated | project TimeGenerated, Log_s"
    )
    """KQL for evidence, over the last half hour."""
    runbook_url: Url | None = None
    """Receives a signed `runbook.requested`."""
    runbook_secret: SigningKey | None = None
    """Standard Webhooks secret for it."""
    runbook_timeout: Duration = timedelta(seconds=20)
    """How long to wait for its reply."""
    review_period: Duration = timedelta(hours=4)
    """How long a proposal waits for a decision, and how long an approval stays good."""
    verify_after: Duration = timedelta(minutes=3)
    """The time from a remediation to its check."""
