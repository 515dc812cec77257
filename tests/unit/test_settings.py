import pytest

from onceward.domain.problems import NotConfigured
from onceward.local.sandbox.receiver import SECRET
from onceward.runtime.core_settings import NotifySettings
from scenarios.invoices.settings import InvoiceSettings


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("URL", "http://example.invalid/hook", "https"),
        ("URL", "", "is not set"),
        ("SECRET", "whsec_c2hvcnQ=", "24 random bytes"),
        ("SECRET", "@Microsoft.KeyVault(SecretUri=https://vault.invalid/secrets/a)", "not resolved"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(monkeypatch, name, value, cause):
    for given, text in ({"URL": "https://example.invalid/hook", "SECRET": SECRET} | {name: value}).items():
        monkeypatch.setenv(f"ONCEWARD_NOTIFY_{given}", text)
    with pytest.raises(NotConfigured, match=f"ONCEWARD_NOTIFY_{name}.*{cause}") as caught:
        NotifySettings.load()
    assert not value or value not in caught.value.detail


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("P30D", 30 * 86_400), ("01:00:00", 3600)])
def test_a_duration_is_seconds_or_iso_8601(monkeypatch, text, seconds):
    monkeypatch.setenv("ONCEWARD_INVOICES_REVIEW_PERIOD", text)
    assert InvoiceSettings.load().review_period.total_seconds() == seconds
