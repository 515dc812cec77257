"""Closed by default: a request reaches a route only with a valid token, unless its path is listed here."""

from collections.abc import Container, Mapping, Sequence
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onceward.domain.people import Caller
from onceward.domain.problems import Forbidden, TooLarge, Unauthenticated
from onceward.ledger import sessions
from onceward.runtime.services import services
from onceward.web import problems
from onceward.web.console.render import ROOT, render
from onceward.web.console.session import COOKIE, SIGN_IN
from onceward.web.context import current_caller, current_registry, current_session
from onceward.web.health import HEALTH
from onceward.web.oidc import issuer
from onceward.web.routes import Routes

MAX_BODY = 2**20


def install(app: FastAPI, routes: Sequence[Routes]) -> None:
    """Also replaces FastAPI's own error handlers. Any other exception reaches the gate."""

    async def handle(request: Request, error: Exception) -> Response:
        return _refuse(request, error)

    signed = [f"/api{route.path}" for each in routes for route in each.signed.routes if isinstance(route, APIRoute)]
    limits = {f"/api{path}": limit for each in routes for path, limit in each.body_limits.items()}
    app.add_middleware(Gate, open_paths={*HEALTH, *SIGN_IN, *signed}, body_limits=limits)
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)


class Gate:
    def __init__(self, app: ASGIApp, open_paths: Container[str], body_limits: Mapping[str, int]) -> None:
        self._app, self._open_paths, self._body_limits = app, open_paths, body_limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            if scope["path"] not in self._open_paths:
                await _authenticate(request)
            # The Functions host hands over the whole body as one message.
            unread = [await receive()]
            limit = self._body_limits.get(scope["path"], MAX_BODY)
            if len(unread[0].get("body", b"")) > limit:
                raise TooLarge(f"The body of this request may hold at most {limit >> 20} MiB.")

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, replay, send)
        except Exception as error:
            await _refuse(request, error)(scope, receive, send)


def _is_console(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith(f"{ROOT}/")


async def _caller_of(request: Request) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if _is_console(request) and not token:
        # The cookie counts only here, where each form is checked against it.
        current_session.set(cookie := request.cookies.get(COOKIE, ""))
        if caller := await sessions.find(services().ledger, cookie):
            return caller
        raise Unauthenticated("Your session has ended, so nothing was done. Sign in again.")
    if scheme.lower() != "bearer" or not token:
        raise Unauthenticated("Send an access token in the Authorization header, as Bearer.")
    return await issuer().caller(token.strip())


async def _authenticate(request: Request) -> None:
    caller = await _caller_of(request)
    if not current_registry.get().visible(caller):
        raise Forbidden("The token carries none of this app's roles.")
    current_caller.set(caller)


def _refuse(request: Request, error: Exception) -> Response:
    if not _is_console(request):
        return problems.respond(error)
    path, query = request.scope["path"], request.scope["query_string"].decode(errors="replace")
    if isinstance(error, Unauthenticated) and request.method == "GET" and path not in SIGN_IN:
        return RedirectResponse(f"{ROOT}/sign-in?{urlencode({'then': f'{path}?{query}'.rstrip('?')})}", 303)
    problem = problems.describe(error)
    return render("problem", problem.status, status=problem.status, title=problem.title, detail=problem.detail)
