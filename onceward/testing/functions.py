"""The functions of a function app, as a host indexes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import azure.durable_functions as df


@dataclass(frozen=True)
class Timer:
    schedule: str
    run: Callable[[Any], Any]
    """Takes the Durable client."""


@dataclass
class Functions:
    orchestrators: dict[str, Callable[..., Any]] = field(default_factory=dict)
    activities: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    entities: dict[str, Callable[..., Any]] = field(default_factory=dict)
    timers: dict[str, Timer] = field(default_factory=dict)

    @classmethod
    def of(cls, app: df.DFApp) -> Self:
        found = cls()
        for function in app.get_functions():
            name, trigger = str(function.get_function_name()), function.get_trigger()
            body: Any = function.get_user_function()
            binding = trigger.get_dict_repr() if trigger else {}
            match binding.get("type"):
                case "orchestrationTrigger":
                    found.orchestrators[name] = body.orchestrator_function
                case "activityTrigger":
                    found.activities[name] = body
                case "entityTrigger":
                    found.entities[(binding.get("entityName") or name).lower()] = body.entity_function
                case "timerTrigger":
                    found.timers[name] = Timer(binding["schedule"], _with_client(body))
                case _:
                    pass
        return found


def _with_client(body: Any) -> Callable[[Any], Any]:
    if own := getattr(body, "client_function", None):
        return lambda client: own(None, client)
    return lambda _: body(None)
