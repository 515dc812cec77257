"""A mistake in a definition fails at import, and says how to mend it."""

import subprocess
from datetime import timedelta
from typing import Annotated

import azure.durable_functions as df
import pytest

from onceward import Allowed, DefinitionError, Failed, Model, Review, Workflow, mount
from tests.support import ROOT


class Thing(Model):
    name: str


def read(thing: Thing) -> None: ...
def send(thing: Thing, key: str) -> None: ...
def review(thing: Thing) -> Review: ...
def unannotated(thing): ...
def greedy(thing: Thing, client: object) -> None: ...
def counts(thing: Thing, key: str) -> int: ...


def mounted(things, process):
    things.orchestrator(process)
    mount(df.DFApp(), things)


def forgetful(things):
    step = things.step(read)

    def process(run):
        run.do(step)
        yield from run.do(step)

    mounted(things, process)


def lookup_missing(things):
    effect = things.effect(needs=Allowed("always"), conclusive_after=timedelta(minutes=1))(send)
    mounted(things, lambda run: (yield from run.do(effect)) or "done")


def forgetful_on_a_branch(things):
    first, second = things.step(read), things.step(name="second")(read)

    def process(run):
        try:
            yield from run.do(first)
        except Failed:
            run.do(second)
        return "done"

    mounted(things, process)


def mistaken_result(things):
    step = things.step(read)

    def later(thing: Thing, result: Annotated[Thing, step]) -> None: ...

    things.step(later)


MISTAKES = {
    "`deadline` of thing is 60": lambda _: Workflow("thing", Thing, deadline=60),
    "`key_window` of send": lambda things: things.effect(needs=Allowed("always"), key_window=86400)(send),
    "`within` of scan": lambda things: things.input("scan", Thing, within=40),
    "functions of its input": lambda _: Workflow("thing", Thing, key="name"),
    "as a list": lambda things: things.approval(roles="manager")(review),
    "is given a Model first": lambda _: Workflow("thing", Model).step(read),
    "read gives a NoneType": mistaken_result,
    "Don't call read": lambda things: things.step(read)(),
    "second does nothing": forgetful_on_a_branch,
    "name of a sleep": lambda things: mounted(things, lambda run: (yield from run.sleep(timedelta(1), name="a.b"))),
    "lower-case letters": lambda _: Workflow("My Thing", Thing),
    "Pydantic model": lambda _: Workflow("thing", dict),
    "is taken": lambda _: Workflow("approval", Thing),
    "two steps named read": lambda things: (things.step(read), things.step(read)),
    "what authorises it": lambda things: things.effect()(send),
    "doesn't say what authorises": lambda things: things.effect(send),
    "this workflow's approvals": lambda things: things.effect(needs=Workflow("other", Thing).approval()(review))(send),
    "`key: str`": lambda things: things.effect(needs=Allowed("always"))(read),
    "receipt of counts": lambda things: things.effect(needs=Allowed("always"))(counts),
    "Annotate what unannotated returns": lambda things: things.step(unannotated),
    "Nothing can be given for `client`": lambda things: things.step(greedy),
    "with brackets": lambda things: things.approval(review),
    "has no orchestrator": lambda things: mount(df.DFApp(), things),
    "plain `def`": lambda things: things.orchestrator(lambda run: "done"),
    "is not a step": lambda things: mounted(things, lambda run: (yield from run.do(read))),
    "Put `yield from` before it": forgetful,
    "relies on a lookup": lookup_missing,
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_a_mistake_says_how_to_mend_it(advice):
    with pytest.raises(DefinitionError, match=advice):
        MISTAKES[advice](Workflow("thing", Thing))


def test_the_library_names_no_scenario():
    words = r"invoice|xero|tryton|stripe|opensearch|subscription|incident|onboard|\barticle"
    found = subprocess.run(["grep", "-rniIE", words, "onceward"], cwd=ROOT, capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")
