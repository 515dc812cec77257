"""Enough of ARM's template language to get names, tags and order from a compiled template."""

import ast
import hashlib
import operator
import uuid
from collections.abc import Callable
from typing import Any

from onceward.kit import Json


def resource_id(group_id: str, kind: str, *names: str) -> str:
    namespace, *types = kind.split("/")
    return f"{group_id}/providers/{namespace}/" + "/".join(f"{t}/{n}" for t, n in zip(types, names, strict=True))


class Scope:
    """One deployment's parameters and variables."""

    def __init__(self, deployment: Json, reference: Callable[[str], Json]) -> None:
        group, template = deployment["group"], deployment["template"]
        self._functions: dict[str, Callable[..., Any]] = {
            "parameters": lambda name: (
                deployment["parameters"][name]["value"]
                if name in deployment["parameters"]
                else self.value(template["parameters"][name]["defaultValue"])
            ),
            "variables": lambda name: self.value(template["variables"][name]),
            "utcNow": lambda _format: deployment["at"],
            "dateTimeToEpoch": int,
            "sub": operator.sub,
            "format": lambda text, *values: text.format(*values),
            "resourceId": lambda *given: resource_id(group, *given),
            "reference": lambda target, *_: reference(target),
            "resourceGroup": lambda: {"id": group, "location": "sandbox"},
            "environment": lambda: {"suffixes": {"storage": "core.windows.net"}},
            "uniqueString": lambda *given: hashlib.sha256(repr(given).encode()).hexdigest()[:13],
            "guid": lambda *given: str(uuid.uuid5(uuid.NAMESPACE_URL, repr(given))),
        }

    def value(self, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: self.value(item) for name, item in given.items()}
        if isinstance(given, list):
            return [self.value(item) for item in given]
        if isinstance(given, str) and given.startswith("[") and given.endswith("]"):
            return self._evaluate(ast.parse(given[1:-1], mode="eval").body)  # this much of it is Python's syntax too
        return given

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Call(ast.Name(name), arguments):
                return self._functions[name](*map(self._evaluate, arguments))
            case ast.Attribute(owner, name):
                return self._evaluate(owner)[name]
            case _:
                raise NotImplementedError(f"The sandbox can't evaluate {ast.unparse(node)}.")
