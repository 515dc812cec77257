"""The issuer's authorization-code flow, with a page on which you pick who to be."""

import base64
import hashlib
import secrets
from html import escape

from aiohttp import web
from yarl import URL

from onceward.local.sandbox.issuer import Issuer
from onceward.local.sandbox.roles import Roles
from onceward.local.sandbox.world import Json

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Sandbox sign-in</title><link rel="icon" href="data:,"><style>:root{{color-scheme:light dark}}
body{{font:16px/1.5 system-ui;max-width:22rem;margin:4rem auto;padding:0 1rem}}
button{{display:block;width:100%;margin:.5rem 0;padding:.7rem;font:inherit}}</style>
<h1>Sandbox sign-in</h1><p>There are no accounts here. Pick a role.</p><form method="post">{}</form></html>"""


def _people(roles: list[str]) -> dict[str, list[str]]:
    """Some who hold a role in every scenario, and one for each role that decides."""
    titles = {"approver": ".approve", "second approver": ".approve", "operator": ".operate", "reader": ".read"}
    people = {title: [role for role in roles if role.endswith(verb)] for title, verb in titles.items()}
    for role in roles:
        scenario, _, verb = role.partition(".")
        if verb not in ("read", "submit", "operate"):
            people[f"{scenario.removesuffix('s')} {'approver' if verb == 'approve' else verb}"] = [role]
    return people


def routes(issuer: Issuer, roles: Roles) -> list[web.RouteDef]:
    grants: dict[str, Json] = {}

    async def authorize(request: web.Request) -> web.Response:
        asked, target = request.query, URL(request.query["redirect_uri"])
        if asked["code_challenge_method"] != "S256" or target.host not in ("127.0.0.1", "localhost"):
            raise web.HTTPBadRequest
        if request.method == "GET":
            names = map(escape, _people(await roles.all()))
            buttons = (f'<button name="user" value="{name}">{name.capitalize()}</button>' for name in names)
            return web.Response(text=_PAGE.format("".join(buttons)), content_type="text/html")
        code = secrets.token_urlsafe()
        grants[code] = {**asked, "user": (await request.post())["user"]}
        raise web.HTTPSeeOther(target.with_query(code=code, state=asked["state"]))

    async def token(request: web.Request) -> web.Response:
        form = {name: str(value) for name, value in (await request.post()).items()}
        grant = grants.pop(form["code"], {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        shown = {"code_challenge": proof, "redirect_uri": form["redirect_uri"], "client_id": form["client_id"]}
        if not shown.items() <= grant.items():
            return web.json_response({"error": "invalid_grant"}, status=400)
        withheld = dict.fromkeys([] if "profile" in grant["scope"].split() else ["oid", "tid", "name"])
        minted = issuer.mint(grant["user"], _people(await roles.all())[grant["user"]], withheld)
        return web.json_response({"token_type": "Bearer", "access_token": minted})

    return [web.route("*", "/oidc/authorize", authorize), web.post("/oidc/token", token)]
