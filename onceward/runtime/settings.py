"""The types of settings, and how a group of them is read."""

import base64
import os
from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from onceward.domain.problems import NotConfigured, causes


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _secure(url: str) -> str:
    if not (url.startswith("https://") or (url.startswith("http://") and is_loopback(url))):
        raise ValueError("must be an https URL, or http on loopback")
    return url


def _resolved(secret: SecretStr) -> SecretStr:
    # App Service hands over the reference itself when it can't read the vault, and that text is no secret.
    if secret.get_secret_value().startswith("@Microsoft.KeyVault("):
        raise ValueError("is a Key Vault reference that was not resolved")
    return secret


def _signing_key(secret: SecretStr) -> SecretStr:
    if len(base64.b64decode(secret.get_secret_value().removeprefix("whsec_") + "==")) < 24:
        raise ValueError("must be at least 24 random bytes in base64")
    return secret


def _seconds(value: object) -> object:
    return float(value) if isinstance(value, str) and value.replace(".", "", 1).isdigit() else value


Url = Annotated[str, AfterValidator(_secure)]
BaseUrl = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
Secret = Annotated[SecretStr, AfterValidator(_resolved)]
SigningKey = Annotated[Secret, AfterValidator(_signing_key)]
Duration = Annotated[timedelta, BeforeValidator(_seconds), Field(ge=timedelta(0))]

_loaded: dict[type, Any] = {}


class Settings(BaseSettings):
    """A group of app settings. Give it a prefix: `class BankSettings(Settings, env_prefix="BANK_")`."""

    model_config = SettingsConfigDict(
        env_ignore_empty=True, use_attribute_docstrings=True, hide_input_in_errors=True, defer_build=True
    )

    @classmethod
    def variable(cls, field: str) -> str:
        return f"{cls.model_config['env_prefix']}{field}".upper()

    @classmethod
    def get(cls) -> Self:
        """Read once for a worker. Raises `NotConfigured`, naming what is missing or wrong."""
        if cls not in _loaded:
            _loaded[cls] = cls.load()
        loaded: Self = _loaded[cls]
        return loaded

    @classmethod
    def load(cls, *, chosen: bool = False) -> Self:
        """`chosen`: another setting has asked for this group, so it can't have been left off on purpose."""
        try:
            return cls()
        except SettingsError as error:
            raise NotConfigured(f"A setting that starts with {cls.variable('')} is not valid JSON: {error}") from None
        except ValidationError as error:
            wrong = [
                f"{cls.variable(field.partition('.')[0])} {'is not set' if cause == 'Field required' else f'({cause})'}"
                for field, cause in causes(error.errors())
            ]
            untouched = not chosen and not any(os.environ.get(cls.variable(field)) for field in cls.model_fields)
            raise NotConfigured(f"Not configured: {'; '.join(wrong)}.", untouched=untouched) from None
