import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from onceward.domain.problems import Unauthenticated
from onceward.runtime.core_settings import OidcSettings
from onceward.web.oidc import Issuer

ENTRA = "https://login.microsoftonline.com/t/v2.0"


async def test_entra_ids_people_are_known_only_by_tenant_and_object_id(monkeypatch):
    key, issuer = rsa.generate_private_key(65537, 2048), Issuer(OidcSettings(issuer=ENTRA, audience="api"), None)

    async def published(_url):
        return {"jwks_uri": "", "keys": [RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}]}

    def token(**claims):
        claims |= {"iss": ENTRA, "aud": "api", "exp": time.time() + 60, "sub": "for this client"}
        return jwt.encode(claims, jwt.Key.load(key, "RS256"), "RS256", headers={"kid": "k"})

    monkeypatch.setattr(issuer, "_get", published)
    assert (await issuer.caller(token(tid="t", oid="o"))).person.id == "t/o"
    with pytest.raises(Unauthenticated, match="profile"):
        await issuer.caller(token(tid="t"))
