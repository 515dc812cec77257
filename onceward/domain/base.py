"""What every record shares: JSON conventions, fingerprints and the comparison of names."""

import hashlib
import json
import operator
import re
import unicodedata
from functools import partial
from typing import Annotated, Any, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic.alias_generators import to_camel

type Json = dict[str, Any]

STORED = {"stored": True}
"""The validation context for what was admitted earlier, which must be read back whatever today's limits are."""
MAX_MARKS = 30
"""Unicode's bound for stream-safe text. Normalising a longer run of combining marks takes quadratic time."""

# These are not marks themselves, and normalise to marks.
_HIDDEN_MARKS = dict.fromkeys([0x0F73, 0x0F75, 0x0F81, 0xFF9E, 0xFF9F], "\u0301")
_TOO_MANY_MARKS = re.compile(rb"[^\0]{%d}" % (MAX_MARKS + 1))
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        hide_input_in_errors=True,
    )

    def as_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


def optional[T](default: T) -> T:
    """A field that is left out of the JSON while it has this value."""
    # Pydantic would deep-copy an empty list or dict at every read.
    given: Json = {"default_factory": type(default)} if default in ([], {}) else {"default": default}
    return cast(T, Field(**given, exclude_if=partial(operator.eq, default)))


def address_of(work_id: str, content: bytes) -> str:
    """Where a document is kept."""
    return f"{work_id}/{hashlib.sha256(content).hexdigest()}"


def digest(*parts: object) -> str:
    """SHA-256 of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def fold(name: str) -> str:
    """The form in which two spellings of a name are compared: without case, spacing or invisible marks."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", name)).casefold().split())


def piles_up_marks(text: str) -> bool:
    if text.isascii():
        return False
    return bool(_TOO_MANY_MARKS.search(bytes(map(unicodedata.combining, text.translate(_HIDDEN_MARKS)))))


def _printable(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("contains a control character")
    if piles_up_marks(text):
        raise ValueError(f"has more than {MAX_MARKS} combining marks in a row")
    if not _INVISIBLE.sub("", text).strip():
        raise ValueError("is empty")
    return unicodedata.normalize("NFC", text)


def _one_line(text: str) -> str:
    return " ".join(_printable(text).split())


def _unless_stored(value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
    """The limits are on text as it was sent. Normalising can make it longer."""
    return value if info.context is STORED and isinstance(value, str) else validate(value)


Name = Annotated[str, StringConstraints(max_length=255), AfterValidator(_one_line), WrapValidator(_unless_stored)]
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=2000),
    AfterValidator(_printable),
    WrapValidator(_unless_stored),
]
