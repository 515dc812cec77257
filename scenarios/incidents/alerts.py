"""Alerts, from the starter or in the two webhook formats."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from onceward import Model, Name, Text
from onceward.lowlevel import digest, piles_up_marks


class Alert(Model):
    name: Name
    app: Annotated[str, Field(max_length=500, description="A Container App's name in the policy, or its ARM id")]
    description: Text | None = None
    occurrence: Annotated[str | None, Field(max_length=500, description="Alerts that share it are one incident")] = None


class _Foreign(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


class _Essentials(_Foreign):
    alert_id: str
    alert_rule: str | None = None
    monitor_condition: str
    description: str | None = None
    targets: list[str] | None = Field(None, alias="alertTargetIDs")


class _Context(_Foreign):
    labels: dict[str, Any] | None = None


class _Data(_Foreign):
    essentials: _Essentials
    alert_context: _Context | None = None
    custom_properties: dict[str, Any] | None = None


class AzureMonitorAlert(_Foreign):
    data: _Data

    def firing(self) -> list[Alert]:
        return self._alerts("Fired")

    def resolved(self) -> list[Alert]:
        return self._alerts("Resolved")

    def _alerts(self, condition: str) -> list[Alert]:
        alert, context = self.data.essentials, self.data.alert_context or _Context()
        # A log or Prometheus alert's target is its workspace, so its rule names the app in a property or a label.
        named = (context.labels or {}) | (self.data.custom_properties or {})
        app = named.get("app") or next(iter(alert.targets or []), "")
        found = _alert(alert.alert_rule, str(app), alert.description, digest(alert.alert_id))
        return [found] if alert.monitor_condition == condition else []


class _Grouped(_Foreign):
    status: str
    labels: dict[str, str]
    annotations: dict[str, str] = {}
    starts_at: str

    def as_ours(self) -> Alert:
        description = self.annotations.get("description") or self.annotations.get("summary")
        occurrence = digest(self.labels, self.starts_at)
        return _alert(self.labels.get("alertname"), self.labels.get("app", ""), description, occurrence)


class AlertmanagerGroup(_Foreign):
    alerts: Annotated[list[_Grouped], Field(max_length=200)]
    truncated_alerts: int = 0

    def firing(self) -> list[Alert]:
        """Alerts that Alertmanager left out become one about no app, which goes to a person."""
        alerts = [alert.as_ours() for alert in self.alerts if alert.status == "firing"]
        if self.truncated_alerts:
            name = f"Alertmanager left out {self.truncated_alerts} alerts"
            shown = digest([(alert.labels, alert.starts_at) for alert in self.alerts])
            alerts.append(_alert(name, "", "Its max_alerts cut this group short.", shown))
        return alerts

    def resolved(self) -> list[Alert]:
        return [alert.as_ours() for alert in self.alerts if alert.status == "resolved"]


def _alert(name: str | None, app: str, description: str | None, occurrence: str) -> Alert:
    """A monitor can't be asked to correct its alert, so text that is too long or unprintable is trimmed."""

    def tidy(text: str | None, length: int) -> str:
        printable = "".join(c if c.isprintable() else " " for c in (text or "")[:length]).strip()
        return "" if piles_up_marks(printable) else printable

    return Alert(
        name=tidy(name, 255) or "Alert",
        app=tidy(app, 500),
        description=tidy(description, 2000) or None,
        occurrence=occurrence,
    )
