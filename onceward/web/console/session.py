"""Sign-in by authorization code with PKCE. The session is kept in the ledger, for as long as its token lasts."""

import base64
import hashlib
import secrets
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from onceward.domain.problems import Forbidden, Unauthenticated
from onceward.ledger import sessions
from onceward.runtime.core_settings import ConsoleSettings
from onceward.runtime.services import services
from onceward.runtime.settings import is_loopback
from onceward.web.console.render import ROOT, csrf_token, render
from onceward.web.oidc import expiry_of, issuer

# One cookie serves the sign-in and then the session, since the Functions adapter keeps only one Set-Cookie.
# The host percent-encodes a cookie's value and nothing decodes it, so it holds only letters, digits and `-_.`.
COOKIE = "onceward"
SIGN_IN = (f"{ROOT}/sign-in", f"{ROOT}/callback", f"{ROOT}/signed-out")

router = APIRouter(prefix="/console")


async def _same_site(csrf: Annotated[str, Form()] = "") -> None:
    if not secrets.compare_digest(csrf.encode(), csrf_token().encode()):
        raise Forbidden("This form is out of date, or came from another site. Load the page again.")


FROM_OUR_FORM = [Depends(_same_site)]


def _redirect(request: Request, to: str, cookie: str) -> Response:
    response = RedirectResponse(to, 303, {"Cache-Control": "no-store"})
    secure = not is_loopback(str(request.url))
    response.set_cookie(COOKIE, cookie, path=ROOT, secure=secure, httponly=True, samesite="lax")
    return response


def _callback_url(request: Request) -> str:
    return f"{ConsoleSettings.get().url or str(request.base_url).rstrip('/')}{ROOT}/callback"


@router.get("/sign-in")
async def sign_in(request: Request, then: str = ROOT) -> Response:
    settings, nonce, verifier = ConsoleSettings.get(), secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    query = {
        "response_type": "code",
        "client_id": settings.client_id,
        "redirect_uri": _callback_url(request),
        "scope": settings.scopes,
        "state": f"{nonce}.{then[:500]}",
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"="),
        "code_challenge_method": "S256",
    }
    endpoint = (await issuer().discover())["authorization_endpoint"]
    return _redirect(request, f"{endpoint}?{urlencode(query)}", f"{nonce}.{verifier}")


@router.get("/callback")
async def callback(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    expected, _, verifier = request.cookies.get(COOKIE, "").partition(".")
    nonce, _, then = state.partition(".")
    if not (verifier and secrets.compare_digest(nonce.encode(), expected.encode())):
        raise Unauthenticated("This sign-in was not started in this browser.")
    if error:
        raise Unauthenticated(f"The issuer refused the sign-in: {error[:100]}.")
    token = await issuer().redeem(ConsoleSettings.get(), code, verifier, _callback_url(request))
    cookie = await sessions.begin(services().ledger, await issuer().caller(token), expiry_of(token))
    return _redirect(request, then if then.startswith(ROOT) and not then.startswith(SIGN_IN) else ROOT, cookie)


@router.post("/sign-out", dependencies=FROM_OUR_FORM)
async def sign_out(request: Request) -> Response:
    await sessions.end(services().ledger, request.cookies.get(COOKIE, ""))
    return _redirect(request, f"{ROOT}/signed-out", "none")


@router.get("/signed-out")
async def signed_out() -> Response:
    return render("problem", title="Signed out", detail="You have signed out of this console.", status=401)
