"""Every error as an RFC 9457 problem document."""

import re
from http import HTTPStatus
from typing import Any

from azure.core.exceptions import AzureError
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from onceward.domain import problems
from onceward.ledger.log import log_failure

MEDIA_TYPE = "application/problem+json"
STATUSES = {
    problems.Invalid: 422,
    problems.TooLarge: 413,
    problems.Unauthenticated: 401,
    problems.Forbidden: 403,
    problems.NotFound: 404,
    problems.Conflict: 409,
    problems.Unavailable: 503,
}


class ProblemDocument(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    statuses: {"description": "A problem", "content": {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}}}
    for statuses in ("4XX", "5XX")
}


def describe(error: Exception) -> ProblemDocument:
    members: dict[str, Any] = {}
    match error:
        case problems.Problem():
            status, detail, members = (
                next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES),
                error.detail,
                error.members,
            )
        case RequestValidationError():
            causes = problems.causes(error.errors())[:50]
            found = [(re.sub(r"^(body|query|path|header)\.", "", field) or "body", cause) for field, cause in causes]
            status, detail = 422, "; ".join(f"{field[:100]}: {cause}" for field, cause in found)
            members = {"errors": [{"field": field[:100], "cause": cause} for field, cause in found]}
        case HTTPException():
            status, detail = error.status_code, error.detail
        case AzureError():
            log_failure("request", error)
            status, detail = 503, "Storage doesn't answer. Send the same request again."
        case _:
            log_failure("request", error)
            status, detail = 500, "The request failed. The app's log says where."
    return ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail, **members)


def respond(error: Exception) -> JSONResponse:
    problem = describe(error)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}.get(problem.status, {})
    headers |= getattr(error, "headers", None) or {}
    return JSONResponse(problem.model_dump(mode="json"), problem.status, headers, MEDIA_TYPE)
