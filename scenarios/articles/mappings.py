"""The index's mapping. Left to itself, OpenSearch lets a field's first value fix its type, and refuses other values."""

from onceward.lowlevel import Json

_STRICT_TYPES = ("date", "long", "float")
_ANY_NUMBER = {"type": "double", "ignore_malformed": True}
_NO_GUESSING = {
    "date_detection": False,
    "dynamic_templates": [
        {kind: {"path_match": "content.*", "match_mapping_type": kind, "mapping": mapping}}
        for kind, mapping in {"long": _ANY_NUMBER, "double": _ANY_NUMBER, "boolean": {"type": "keyword"}}.items()
    ],
}
_DEFAULT_CONTENT = {"properties": {"title": {"type": "text"}, "body": {"type": "text"}}}


def for_a_new_index(content: Json | None) -> Json:
    ours = {"id": "keyword", "generation": "long", "revision": "long", "deleted": "boolean"}
    fields = {name: {"type": kind} for name, kind in ours.items()}
    return _NO_GUESSING | {"properties": fields | {"content": content or _DEFAULT_CONTENT}}


def relaxed(stored: Json) -> Json:
    """The change that makes an index of 0.2.0's take what a new one does. Its types stay, and become lenient."""
    return _NO_GUESSING | {"properties": {"content": _lenient(stored.get("properties", {}).get("content", {}))}}


def _lenient(field: Json) -> Json:
    if field.get("type") in _STRICT_TYPES:
        return field | {"ignore_malformed": True}
    if "properties" in field:
        return field | {"properties": {name: _lenient(each) for name, each in field["properties"].items()}}
    return field
