"""Whether one effect's key, fence and lookup hold at its stand-in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from onceward.domain.effects import Absent, Refused, Sent, Target
from onceward.domain.work import Work
from onceward.local.processes import CannotStart
from onceward.local.sandbox import relay
from onceward.runtime.effect import Effect
from onceward.testing.stack import VirtualStack

_A_LONG_TIME = timedelta(days=30)


@dataclass(frozen=True)
class Verdict:
    effect: str
    holds: bool | None
    """None if it couldn't be tried."""
    why: str

    def __str__(self) -> str:
        return f"The effect {self.effect} {self.why}"


class Declaration:
    """`work` has been held just before the effect."""

    def __init__(self, stack: VirtualStack, effect: Effect[Any], work: Work[Any], key: str, in_real_time: bool) -> None:
        self._stack, self._effect, self._work, self._key, self._in_real_time = stack, effect, work, key, in_real_time
        self._contract = effect.contract()

    def verdicts(self) -> Iterator[Verdict]:
        before = self._look_up(self._key) if self._effect.finder else None
        first, events = self._send()
        if not isinstance(first, Sent):
            raise CannotStart(f"The effect {self._effect.name} fails against its stand-in. {_told(first)}")
        if self._effect.finder:
            yield self._verdict("a lookup", self._flaw_of_the_lookup(before, first))
        if self._contract.fenced or self._contract.key_window:
            promise = "a fence" if self._contract.fenced else f"that its key is kept for {self._contract.key_window}"
            flaw = self._flaw_of_a_repeat(first, events)
            if flaw or first.receipt or not all(event.startswith(relay.EVENT) for event in events):
                yield self._verdict(promise, flaw)
            else:
                yield Verdict(self._effect.name, None, f"declares {promise}, and gives no receipt to tell a repeat by.")
        elif not self._effect.finder:
            yield Verdict(self._effect.name, True, "declares nothing, and so stops for a person when in doubt.")

    def _verdict(self, promise: str, flaw: str | None) -> Verdict:
        return Verdict(self._effect.name, not flaw, f"declares {promise}, {f'but {flaw}' if flaw else 'which holds.'}")

    def _flaw_of_the_lookup(self, before: object, sent: Sent) -> str | None:
        if not isinstance(before, Absent):
            return f"before anything was sent it gave {_told(before)}"
        self._wait(self._contract.conclusive_after or timedelta(minutes=1))
        keys = {"after the send": self._key}
        keys |= {"under a new key, as `look_first` needs,": f"{self._key}0"} if self._contract.looks_first else {}
        for when, key in keys.items():
            found = self._look_up(key)
            if not isinstance(found, Sent) or (sent.receipt and found != sent):
                return f"{when} it gave {_told(found)}"
        return None

    def _flaw_of_a_repeat(self, first: Sent, events: list[str]) -> str | None:
        contract = self._contract
        latest = _A_LONG_TIME if contract.fenced else contract.key_window * 0.9 - timedelta(minutes=1)
        for when, pause in (("at once", timedelta(0)), (f"after {latest}", latest)):
            self._wait(pause)
            again, more = self._send()
            if twice := [event for event in more if event in events]:
                return f"a repeat {when} made the provider act again ({twice[0]})."
            if again != first and not (contract.fenced and isinstance(again, Refused)):
                return f"a repeat {when} gave {_told(again)} The first time it gave {_told(first)}"
        return None

    def _wait(self, duration: timedelta) -> None:
        """A server in another process would not know that the time has passed."""
        if not self._in_real_time:
            self._stack.pass_time(max(0, duration.total_seconds()))

    def _send(self) -> tuple[object, list[str]]:
        log, known = self._stack.world.log, len(self._stack.world.log)
        answer = self._ask(lambda target: target.send(self._key, {}))
        return answer, [
            each["event"] for each in log[known:] if each["event"] != "notification" and not each.get("replay")
        ]

    def _look_up(self, key: str) -> object:
        return self._ask(lambda target: target.look_up(key, {}))

    def _ask(self, call: Callable[[Target], Any]) -> object:
        try:
            return self._stack.run(self._stack.host.invoke(lambda _: call(self._effect.target(self._work))))
        except Exception as error:
            return error


def _told(answer: object) -> str:
    match answer:
        case Sent(receipt):
            return f"the receipt {receipt}."
        case Absent():
            return "nothing."
        case _:
            return f"{type(answer).__name__}: {getattr(answer, 'cause', answer)}"
