"""One workflow for each thing that an effect can declare, and one that has them side by side."""

from datetime import timedelta

import azure.durable_functions as df

import onceward
from onceward import Allowed, Interrupted, Model, Refused, Review, Run, Steps, Workflow

CONTRACTS = {
    "bare": {},
    "keyed": {"key_window": timedelta(hours=3)},
    "fenced": {"fenced": True},
    "looked_up": {"lookup": True},
    "conclusive": {"lookup": True, "conclusive_after": timedelta(minutes=5)},
    "looks_first": {"lookup": True, "look_first": True},
    "keyed_and_found": {"lookup": True, "key_window": timedelta(minutes=20), "request_life": timedelta(minutes=5)},
}


class Job(Model):
    name: str


def effect_of(workflow, name, needs, lookup=False, **contract):
    def send(job: Job, key: str) -> str:
        raise AssertionError("A simulation calls no function of the author's.")

    def find(job: Job, key: str) -> str | None:
        raise AssertionError("A simulation calls no function of the author's.")

    effect = workflow.effect(needs=needs, name=name, **contract)(send)
    if lookup:
        effect.lookup(find)
    return effect


def alone(name):
    workflow = Workflow(name, Job, key=lambda job: job.name)
    effect = effect_of(workflow, "send", Allowed("Any job may."), **CONTRACTS[name])

    @workflow.orchestrator
    def only(run: Run) -> Steps[str]:
        yield from run.do(effect)
        return "sent"

    return workflow


mixed = Workflow("mixed", Job, key=lambda job: job.name, deadline=timedelta(days=1))


@mixed.approval(within=timedelta(hours=12))
def review(job: Job) -> Review:
    return Review(people=2)


EFFECTS = [effect_of(mixed, name, review, **CONTRACTS[name]) for name in ("bare", "keyed", "looked_up", "conclusive")]
undo = effect_of(mixed, "undo", review, fenced=True)


@mixed.orchestrator
def side_by_side(run: Run) -> Steps[str]:
    yield from run.do(review)
    try:
        yield from run.together(*EFFECTS)
        yield from run.sleep(timedelta(hours=2))
    except Refused, Interrupted:
        yield from run.do(undo)
        return run.failed("undone")
    return "done"


app = df.DFApp()
onceward.mount(app, mixed, *map(alone, CONTRACTS))
