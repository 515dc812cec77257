"""Plays cases against a stack, and breaks each at one of its writes."""

import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from onceward.domain.kind import search_prefix
from onceward.domain.people import Verb
from onceward.ledger.admission import input_id_of
from onceward.local.client import Refusal
from onceward.local.drill.judge import Case, inventory, missed
from onceward.local.drill.points import WRITES, Point, points_of
from onceward.local.drill.story import TIMEOUT, Actor, Stopped, Story
from onceward.local.drill.tags import Tags
from onceward.local.processes import CannotStart
from onceward.local.remote import Fault
from onceward.local.sandbox.issuer import TENANT, object_id
from onceward.local.stack import Stack
from onceward.local.waiting import until

AT_ONCE = 16
GRACE = 20
TRIES = 3
_DISTINCTIVE = 7
"""A shorter business key could turn up in any request."""


class Runner:
    def __init__(self, stack: Stack, stories: Sequence[Story], tags: Tags, played: Callable[[Case], object]) -> None:
        self.stack, self.stories, self.tags, self._played = stack, stories, tags, played
        self.cases: list[Case] = []
        self._seconds: dict[str, Fault] = {}
        scenarios = {story.scenario for story in stories}
        roles = (f"{scenario}.{verb}" for scenario in scenarios for verb in (Verb.SUBMIT, Verb.OPERATE))
        self._requester = stack.client("requester", *roles)
        approving = [f"{scenario}.{Verb.APPROVE}" for scenario in scenarios]
        self._approvers = stack.client("approver", *approving), stack.client("second approver", *approving)
        for client in (self._requester, *self._approvers):
            client.http.timeout = 3 * TIMEOUT
        stack.sandbox.turn(**{k: v for story in stories for k, v in story.knobs.items()})

    def renew_tags(self, more_settings: dict[str, str]) -> None:
        self.tags.reserve_more()
        self.stack.restart_host({**self.stack.overrides, **self.tags.settings(self.stack.kits), **more_settings})

    def case(self, story: Story, fault: str = "none", point: Point | None = None) -> Case:
        actor = Actor(self.tags.next(story), self._requester, *self._approvers, self.stack.sandbox)
        actor.faultless = fault == "none"
        self.cases.append(case := Case(story, actor, fault, point))
        if story.business_key:
            self.stack.sandbox.call("POST", "cases", json={"tag": actor.tag, "mentions": _mentions(case)})
        return case

    def play(self, case: Case) -> None:
        try:
            case.story.play(case.actor)
        except Stopped as stopped:
            case.stopped = str(stopped)
        except (TimeoutError, Refusal) as error:
            case.stuck = str(error) or "never finished"
        case.ended_at = time.time()
        self._played(case)

    def _arm(self, case: Case, **rule: object) -> Fault:
        return self.stack.sandbox.fault(mentions=_mentions(case), **rule)  # type: ignore[arg-type]

    def _prepare(self, point: Point) -> tuple[Case, Fault]:
        case = self.case(point.story, point.fault, point)
        first = self._arm(case, **point.rule)
        if point.second:
            self._seconds[case.actor.tag] = self._arm(case, following=first.id, **point.second.rule)
        return case, first

    def points(self) -> list[Point]:
        """Plays each story cleanly, and lists its writes."""

        def listed(story: Story) -> list[Point]:
            case = self.case(story)
            counter = self._arm(case, method=WRITES, do="count", times=10**6)
            self.play(case)
            counter.release()
            if case.stuck and not case.actor.has_started:
                raise CannotStart(f"The story {story.name} can't start, even with no fault: {case.stuck}")
            return points_of(story, counter.names)

        found = [listed(story) for story in self.stories if story.alone]
        with ThreadPoolExecutor(len(self.stories)) as pool:
            found += pool.map(listed, [story for story in self.stories if not story.alone])
        return list(itertools.chain(*found))

    def run(self, points: Sequence[Point], kill: Callable[[], object]) -> None:
        """A case that another's kill turned aside before it reached its write is played again."""
        for _ in range(TRIES):
            rest = points
            while rest:
                unhoused = [point for point in rest if point.story.reserved_tag][self.tags.reserved_left :]
                self._round([point for point in rest if point not in unhoused], kill)
                if rest := unhoused:
                    self.renew_tags({})
            points = missed(self.cases)

    def _round(self, points: Sequence[Point], kill: Callable[[], object]) -> None:
        """Cases that need a kill go in waves: each is held at its own write, and one kill serves them all."""
        fatal = sorted((point for point in points if point.fatal), key=lambda point: point.write.number)
        futures: list[Future[None]] = []

        def make_room() -> None:
            until(lambda: sum(not future.done() for future in futures) <= 2 * AT_ONCE, "earlier cases", 600)

        with ThreadPoolExecutor(3 * AT_ONCE) as pool:
            for wave in itertools.batched(fatal, AT_ONCE, strict=False):
                make_room()
                cases, faults = zip(*map(self._prepare, wave), strict=True)
                futures.extend(playing := [pool.submit(self._play_out, case) for case in cases])
                self._kill_when_held(cases, faults, playing, kill)
            with ThreadPoolExecutor(2 * AT_ONCE) as others:
                list(others.map(self._survive, [point for point in points if not point.fatal]))
            for future in futures:
                future.result()

    def _kill_when_held(
        self, cases: Sequence[Case], faults: Sequence[Fault], playing: list[Future[None]], kill: Callable[[], object]
    ) -> None:
        """The kill comes before a held call can time out, so those that are not yet held get a later one."""
        waiting, first_held = list(zip(cases, faults, playing, strict=True)), None
        while waiting:
            for _, fault, _ in (ended := [each for each in waiting if each[2].done() and not each[1].hits]):
                fault.release()
            waiting = [each for each in waiting if each not in ended]
            held = [each for each in waiting if each[1].hits]
            first_held = first_held or (time.monotonic() if held else None)
            if first_held and (len(held) == len(waiting) or time.monotonic() - first_held > TIMEOUT - 2):
                kill()
                for case, fault, _ in held:
                    case.struck = fault.struck
                    fault.release()
                waiting, first_held = [each for each in waiting if each not in held], None
            time.sleep(0.15)

    def _survive(self, point: Point) -> None:
        case, fault = self._prepare(point)
        self._play_out(case, *[fault] * (case.fault == "delivered late"))
        case.struck = fault.struck
        fault.release()

    def _play_out(self, case: Case, *late: Fault) -> None:
        """Plays the case, and then lets whatever was held up arrive."""
        self.play(case)
        if second := self._seconds.pop(case.actor.tag, None):
            second.release()
            case.struck_again = second.struck
            if case.point and case.point.second and case.point.second.fault == "delivered late":
                late += (second,)
        for fault in late:
            fault.deliver()
        with suppress(TimeoutError):  # work that still watches gets time to take away what has just come
            until(lambda: not (late and self._has_leftovers(case)), "no leftovers", GRACE)

    def _has_leftovers(self, case: Case) -> bool:
        return any(case.story.leftovers(case.actor, inventory(self.stack.kits, self.stack.sandbox)))


def _mentions(case: Case) -> list[str]:
    """A request is the case's if it names its tag, its business key, its input, or a work id made from those."""
    story, tag = case.story, case.actor.tag
    input_id = input_id_of(story.scenario, f"{TENANT}/{object_id('requester')}", tag)
    key = (story.business_key and story.business_key(tag)) or story.key_prefix + tag
    return [tag, *[key] * (len(key) >= _DISTINCTIVE), input_id, search_prefix(key), search_prefix(input_id)]
