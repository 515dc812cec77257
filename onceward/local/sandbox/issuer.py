"""An OpenID Connect issuer whose tokens are shaped like Entra ID's. It gives anyone any role."""

import secrets
import time
import uuid

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from onceward.local.sandbox.world import Json, World

AUDIENCE = "onceward-sandbox"
TENANT = "00000000-0000-0000-0000-00000000c0de"


def object_id(user: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, user))


class Issuer:
    def __init__(self, world: World) -> None:
        self.url = f"{world.url}/oidc"
        if not world.all("signing_keys"):
            world.put("signing_keys", secrets.token_hex(8), RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048)))
        ((self._kid, stored),) = world.all("signing_keys").items()
        key = RSAAlgorithm.from_jwk(stored)
        assert isinstance(key, rsa.RSAPrivateKey)
        self._key, self._signing_key = key, jwt.Key.load(key, "RS256")

    def mint(self, user: str, roles: list[str], overrides: Json) -> str:
        """An override of None leaves the claim out."""
        now, subject = int(time.time()), object_id(user)
        claims = {"iss": self.url, "aud": AUDIENCE, "iat": now, "exp": now + 8 * 3600, "tid": TENANT}
        claims |= {"oid": subject, "sub": subject, "name": user, "roles": roles, "scp": "access"} | overrides
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self._signing_key, "RS256", headers={"kid": self._kid})

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/oidc/.well-known/openid-configuration", self._configuration),
            web.get("/oidc/keys", self._keys),
            web.post("/sandbox/token", self._token),
        ]

    async def _configuration(self, _: web.Request) -> web.Response:
        paths = {"jwks_uri": "keys", "authorization_endpoint": "authorize", "token_endpoint": "token"}
        return web.json_response({"issuer": self.url} | {name: f"{self.url}/{path}" for name, path in paths.items()})

    async def _keys(self, _: web.Request) -> web.Response:
        public = RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        return web.json_response({"keys": [public | {"kid": self._kid, "use": "sig"}]})

    async def _token(self, request: web.Request) -> web.Response:
        wanted = await request.json()
        return web.json_response({"token": self.mint(wanted["user"], wanted["roles"], wanted.get("claims", {}))})
