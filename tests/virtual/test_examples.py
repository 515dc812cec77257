"""What the tools make of an example input, and of a workflow's types."""

from typing import Annotated

import pytest
from pydantic import AfterValidator, Field, create_model

from onceward import Allowed, Model, Unknown, Workflow
from onceward.kit import Kit
from onceward.local.processes import CannotStart
from onceward.testing import Harness, check_contracts, simulate
from onceward.testing.examples import Copies


class Job(Model):
    name: str


def workflow_of(receipt=str, reaches_it=True):
    jobs = Workflow("job", Job)

    @jobs.effect(needs=Allowed("Anyone may."))
    async def send(job: Job, key: str) -> receipt:
        return "receipt"

    @send.lookup
    async def find(job: Job, key: str) -> receipt | None:
        return "receipt"

    @jobs.orchestrator
    def job(run):
        if reaches_it:
            yield from run.do(send)
        return "done"

    return jobs, send, find


@pytest.mark.parametrize(
    ("annotation", "example", "room"),
    [
        (Annotated[str, Field(pattern=r"^REQ-\d{2}$")], "REQ-07", 99),
        (Annotated[int, Field(gt=0, lt=100)], 7, 98),
    ],
)
def test_copies_have_distinct_keys_until_there_are_none_left(annotation, example, room):
    workflow = Workflow("ticket", create_model("Ticket", key=(annotation, ...)), key=lambda ticket: ticket.key)
    copies = Copies(workflow, {"key": example})
    assert len({copies.key(f"tag{number % room}") for number in range(2 * room)}) == room
    with pytest.raises(CannotStart, match=f"After {room} copies"):
        copies.key("one more")


def test_a_receipt_that_cannot_be_made_up_is_told_and_is_no_finding():
    def refuse(_):
        raise ValueError("never")

    jobs, _, _ = workflow_of(create_model("Receipt", id=(Annotated[str, AfterValidator(refuse)], ...)))
    with pytest.raises(CannotStart, match="No valid Receipt could be made up"):
        simulate(jobs, {"name": "a"})


def test_an_example_that_leads_to_no_effect_checks_nothing_and_says_so():
    with pytest.raises(CannotStart, match="none of its effects"):
        check_contracts(workflow_of(reaches_it=False)[0], {"name": "a"})


def test_a_lookup_can_be_made_to_fail():
    jobs, send, find = workflow_of()
    with Harness(jobs) as harness:
        harness.lose_reply(send)
        harness.fail(find, Unknown("Down."), times=100)
        work = harness.start(jobs, {"name": "a"})
        harness.wait(minutes=30)
        assert (work.status["trouble"], work.attention) == ("Down.", None)


@pytest.mark.parametrize("mistake", [{"settings": {"URL": "x"}}, {"example": {"name": "a"}}])
def test_a_kit_of_the_wrong_shape_says_what_it_should_be(mistake):
    with pytest.raises(CannotStart, match=f"kit's `{next(iter(mistake))}` is"):
        Kit(**mistake)
