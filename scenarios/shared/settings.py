from datetime import timedelta

from onceward import Duration, Settings
from onceward.lowlevel import BaseUrl


class ArmSettings(Settings, env_prefix="ONCEWARD_ARM_"):
    """Azure Resource Manager, reached by managed identity."""

    url: BaseUrl = "https://management.azure.com"
    """Its endpoint."""
    timeout: Duration = timedelta(seconds=60)
    """How long to wait for a reply."""
    settle: Duration = timedelta(minutes=5)
    """How long after a deployment gets no reply it is repeated or cleaned up. ARM refuses it after half that."""
