"""A wire on which a schedule's faults strike."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from onceward.testing.hub import HINT
from onceward.testing.loop import VirtualLoop
from onceward.testing.simulation.schedule import MINUTE, Fault, Kind
from onceward.testing.simulation.trace import Trace
from onceward.testing.wire import Call, Channel, Garbled, NoReply, TurnedAway, Wire

_SDK_TIMEOUT = 30
_RETRIES_IN_A_STORM = 40


@dataclass
class Outage:
    place: str
    channel: Channel
    until: float
    answer: TurnedAway
    strikes: list[float] = field(default_factory=list)


class FaultyWire(Wire):
    def __init__(self, faults: tuple[Fault, ...], never_down: Container[str], trace: Trace) -> None:
        self._waiting, self._never_down, self._trace = sorted(faults, key=lambda fault: fault.after), never_down, trace
        self.calls = self.struck = 0
        self.sends: list[int] = []
        self.outages: list[Outage] = []
        self.has_been_hard = False
        """Something has been down, or held up, for more than a minute."""
        self._dropped_before = self._last_harm = self.last_answer = 0.0
        """When the last call to a provider that went through unharmed began."""
        self.has_had_a_ruling = False
        self._held: dict[asyncio.Task[Any], tuple[Channel, asyncio.Event]] = {}

    def connect(
        self, loop: VirtualLoop, kill: Callable[[Any], object], others: Mapping[Kind, Callable[[Fault], object]]
    ) -> None:
        """`others` are the faults that happen beside a call, and not to it."""
        self._loop, self._kill, self._others = loop, kill, others

    @property
    def holds_a_request(self) -> bool:
        return bool(self._held)

    @property
    def provider_is_failing(self) -> bool:
        """Its last call was harmed, or one that may only now be timing out."""
        return self._last_harm > min(self.last_answer, time.monotonic() - 2 * MINUTE)

    def deliver_what_is_held(self) -> None:
        for channel, release in self._held.values():
            if channel is Channel.PROVIDER:
                release.set()

    def drop_what_is_under_way(self) -> None:
        """No request that has left for a provider will arrive."""
        self._dropped_before = time.monotonic()

    async def carry[R](self, call: Call, act: Callable[[], Awaitable[R]]) -> R:
        began = time.monotonic()
        await asyncio.sleep(random.uniform(0.001, 0.02))
        fault = self._fault_for(call)
        outage = next((each for each in self.outages if each.place == call.place and began < each.until), None)
        if call.channel is Channel.PROVIDER and call.place != "notifications":
            if fault or outage:
                self._last_harm = began
            else:
                self.last_answer = began
        if outage:
            outage.strikes.append(began)
            raise TurnedAway(outage.answer.status, outage.answer.retry_after)

        async def arrive() -> R:
            if call.channel is Channel.PROVIDER and began < self._dropped_before:
                raise NoReply
            return await act()

        return await (self._strike(fault, call, arrive) if fault else arrive())

    def _fault_for(self, call: Call) -> Fault | None:
        if call.channel is Channel.LEDGER and not call.writes:
            return None
        if call.channel is Channel.PROVIDER and call.writes:
            self.sends.append(self.calls)
        self.calls += 1
        for fault in [each for each in self._waiting if each.after < self.calls and self._suits(each, call)]:
            self._waiting.remove(fault)
            self.struck += 1
            self.has_been_hard |= fault.seconds > MINUTE
            if fault.kind not in self._others:
                lasting = f", for {timedelta(seconds=fault.seconds)}" if fault.seconds else ""
                self._trace.add("FAULT", f"{fault.kind}: {call.label}{lasting}")
                return fault
            self._others[fault.kind](fault)
        return None

    def _suits(self, fault: Fault, call: Call) -> bool:
        is_down = any(each.place == call.place and time.monotonic() < each.until for each in self.outages)
        if fault.follows_a_ruling and not self.has_had_a_ruling:
            return False
        if is_down or fault.channel is not call.channel or (fault.writes_only and not call.writes):
            return False
        if fault.kind in (Kind.OUTAGE, Kind.THROTTLED) and fault.seconds > MINUTE:
            return call.place not in self._never_down
        return fault.kind is not Kind.HINT_LOST or call.label == HINT

    async def _strike[R](self, fault: Fault, call: Call, act: Callable[[], Awaitable[R]]) -> R:
        match fault.kind:
            case Kind.OUTAGE | Kind.THROTTLED:
                pause = max(1, fault.seconds // _RETRIES_IN_A_STORM)
                answer = TurnedAway(429, pause) if fault.kind is Kind.THROTTLED else TurnedAway(503)
                now = time.monotonic()
                self.outages.append(Outage(call.place, call.channel, now + fault.seconds, answer, [now]))
                raise answer
            case Kind.DELIVERED_LATE:
                return await self._deliver_late(call, act, min(fault.seconds, call.life))
            case Kind.REPEATED:
                self._hold(call, act, fault.seconds)
            case Kind.HINT_LOST:
                return None  # type: ignore[return-value]
            case Kind.KILLED_BEFORE:
                self._kill(call.worker)
                raise NoReply
            case Kind.REQUEST_LOST:
                raise NoReply
            case Kind.PAUSED_BEFORE:
                await asyncio.sleep(fault.seconds)
            case _:
                pass
        try:
            return await act()
        finally:
            await self._spoil_the_reply(fault, call)

    async def _spoil_the_reply(self, fault: Fault, call: Call) -> None:
        match fault.kind:
            case Kind.KILLED_AFTER:
                self._kill(call.worker)
                raise NoReply
            case Kind.PAUSED_AFTER | Kind.REPLY_LATE:
                await asyncio.sleep(fault.seconds)
            case Kind.REPLY_LOST:
                raise NoReply
            case Kind.UNREADABLE:
                raise Garbled
            case _:
                pass

    async def _deliver_late[R](self, call: Call, act: Callable[[], Awaitable[R]], seconds: float) -> R:
        """A provider's client has its own timeout."""
        request = self._hold(call, act, seconds)
        patience = None if call.channel is Channel.PROVIDER else _SDK_TIMEOUT
        await asyncio.wait([request], timeout=patience)
        if not request.done():
            raise NoReply
        return request.result()

    def _hold[R](self, call: Call, act: Callable[[], Awaitable[R]], seconds: float) -> asyncio.Task[R]:
        release = asyncio.Event()

        async def arrive() -> R:
            with suppress(TimeoutError):
                await asyncio.wait_for(release.wait(), seconds)
            self._trace.add("FAULT", f"it arrives: {call.label}")
            return await act()

        def forget(request: asyncio.Task[R]) -> None:
            del self._held[request]
            request.cancelled() or request.exception()

        request = self._loop.create_task(arrive(), context=self._loop.root.copy())
        self._held[request] = call.channel, release
        request.add_done_callback(forget)
        return request
