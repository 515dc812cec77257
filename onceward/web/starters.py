"""The routes that follow from a workflow's definition: its starter, and one for each input."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from onceward.domain.base import digest
from onceward.domain.people import Person, Verb
from onceward.domain.problems import Invalid
from onceward.domain.work import Work
from onceward.ledger.records import Record
from onceward.runtime.definition import Definition
from onceward.runtime.services import services
from onceward.runtime.submissions import stored_form
from onceward.runtime.waits import Input, Webhook
from onceward.runtime.webhooks import verify
from onceward.runtime.workflow import Workflow
from onceward.web.context import IdempotencyKey, WorkId, admit, change_and_wake, claim, current_caller, operable
from onceward.web.routes import Routes
from onceward.web.views import Summary, accepted

_SIGNER = Person(id="webhook", name="A signed webhook")


def generated_routes(workflow: Definition[Any]) -> Routes:
    routes = Routes(APIRouter(tags=[workflow.scenario]), APIRouter(tags=["webhooks"]))
    if isinstance(workflow, Workflow):
        if workflow.starter:
            _add_starter(routes.router, workflow)
        for step in workflow.steps.values():
            if isinstance(step, Input):
                _add_input(routes.router, workflow, step)
                if step.webhook:
                    _add_webhook(routes.signed, workflow, step, step.webhook)
    return routes


def parsed[M: BaseModel](model: type[M], body: bytes) -> M:
    """For a route that must read its body itself, to check a signature."""
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _add_starter(router: APIRouter, workflow: Workflow[Any]) -> None:
    async def start(body: BaseModel, key: IdempotencyKey, response: Response) -> Summary:
        current_caller.get().require(workflow.scenario, Verb.SUBMIT)
        workflow.require_settings()
        request = await claim(workflow.scenario, key, digest(stored_form(body)))
        return accepted(await admit(*workflow.submit(body, request)), response)

    start.__annotations__["body"] = workflow.input_type
    named = {"name": f"start_{workflow.name}", "openapi_extra": {"x-workflow": workflow.name}}
    router.post(f"/{workflow.scenario}", status_code=202, **named)(start)  # type: ignore[arg-type]


def _add_input(router: APIRouter, workflow: Workflow[Any], step: Input[Any]) -> None:
    async def send(work_id: WorkId, body: BaseModel, response: Response) -> Summary:
        record = await operable(workflow, work_id, step.role)
        if step.webhook and workflow.id(str(step.webhook.key(body))) != work_id:
            raise Invalid(f"This {step.name} is about another {workflow.name}.")
        return accepted(await _deliver(record, step, body, current_caller.get().person), response)

    send.__annotations__["body"] = step.model
    router.post(f"/{workflow.scenario}/{{workId}}/{step.name}", status_code=202, name=step.function_name)(send)


def _add_webhook(router: APIRouter, workflow: Workflow[Any], step: Input[Any], webhook: Webhook[Any]) -> None:
    async def receive(request: Request) -> None:
        """Needs a Standard Webhooks signature. Work that is not known yet gives 404, so that the sender tries again."""
        verify(webhook.secret(), request.headers, body := await request.body())
        message = parsed(step.model, body)
        record = await services().ledger.open(workflow.id(str(webhook.key(message))), workflow.record)
        await _deliver(record, step, message, _SIGNER)

    router.post(f"/webhooks/{workflow.scenario}/{step.name}", status_code=204, name=f"{step.function_name}_webhook")(
        receive
    )


async def _deliver(record: Record[Any], step: Input[Any], message: BaseModel, by: Person) -> Work[Any]:
    await change_and_wake(record, partial(step.receive, content=stored_form(message), by=by))
    return record.work
