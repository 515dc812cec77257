"""App Service's identity endpoint, so that no credential looks for a metadata address."""

import time

from aiohttp import web

IDENTITY_TOKEN = "managed-identity-sandbox-token"


async def grant_token(request: web.Request) -> web.Response:
    if "X-IDENTITY-HEADER" not in request.headers:
        raise web.HTTPUnauthorized
    grant = {"access_token": IDENTITY_TOKEN, "expires_on": str(int(time.time()) + 86_400), "token_type": "Bearer"}
    return web.json_response(grant | {"resource": request.query["resource"]})
