"""The app settings that point the library, and each kit's providers, at a sandbox."""

from collections.abc import Iterable

from onceward.local.kits import Kit
from onceward.local.sandbox import issuer, receiver


def app_settings(url: str, kits: Iterable[Kit]) -> dict[str, str]:
    return {
        "ONCEWARD_OIDC_ISSUER": f"{url}/oidc",
        "ONCEWARD_OIDC_AUDIENCE": issuer.AUDIENCE,
        "ONCEWARD_CONSOLE_CLIENT_ID": "console",
        "ONCEWARD_CONSOLE_SCOPE": "access",
        "APPLICATIONINSIGHTS_CONNECTION_STRING": "",
        "ONCEWARD_NOTIFY_URL": f"{url}/notifications",
        "ONCEWARD_NOTIFY_SECRET": receiver.SECRET,
        "IDENTITY_ENDPOINT": f"{url}/identity",
        "IDENTITY_HEADER": "sandbox",
    } | {name: value for kit in kits for name, value in kit.settings(url).items()}
