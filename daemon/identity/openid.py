"""Talking to an OpenID provider, and checking the tokens that it signs. Every call here blocks."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.integrations.base_client import OAuthError
from authlib.integrations.requests_client import OAuth2Session
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

from foreshow.contracts.base.errors import Code, Refusal
from foreshow.contracts.base.text import brief
from foreshow.daemon.settings.listen import is_loopback

Claims = dict[str, Any]

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
_SCOPES = ("email", "profile", "groups", "offline_access")
_TIMEOUT, _LEEWAY, _KEPT, _SOONEST = 10, 60, 3600, 30  # seconds


class Provider:
    """A refusal is `unauthenticated` if the provider or a token says no, and `unavailable` if it cannot be asked."""

    def __init__(self, issuer: str) -> None:
        self.issuer, self._lock = issuer, threading.Lock()
        self._known: tuple[float, Claims, KeySet] | None = None

    def verified(self, token: str, audience: str, now: float, nonce: str | None = None) -> Claims:
        try:
            try:
                claims = jwt.decode(token, self._published(_KEPT)[1], _ALGORITHMS).claims
            except InvalidKeyIdError:  # the keys may have been rotated
                claims = jwt.decode(token, self._published(_SOONEST)[1], _ALGORITHMS).claims
            wanted = {"iss": self.issuer, "aud": audience} | ({"nonce": nonce} if nonce else {})
            checks: Claims = {name: {"essential": True, "value": value} for name, value in wanted.items()}
            checks |= {"exp": {"essential": True}, "sub": {"essential": True}}
            jwt.JWTClaimsRegistry(int(now), _LEEWAY, **checks).validate(claims)
        except (JoseError, ValueError, TypeError) as error:
            raise Refusal("unauthenticated", f"The provider's token was refused ({brief(str(error), 200)}).") from None
        if nonce and claims.get("azp", audience) != audience:
            raise Refusal("unauthenticated", "The provider's token was made for another client.")
        return claims

    def address(self, client: str, back: str, state: str, nonce: str, verifier: str) -> str:
        """Give the page on which a person signs in."""
        about = self._published(_KEPT)[0]
        scopes = ["openid", *(each for each in _SCOPES if each in about.get("scopes_supported", _SCOPES[:2]))]
        session = OAuth2Session(client, scope=scopes, redirect_uri=back, code_challenge_method="S256")
        return str(session.create_authorization_url(about["authorization_endpoint"], state, verifier, nonce=nonce)[0])

    def tokens(self, client: str, secret: str | None, **grant: str) -> Claims:
        """Exchange a code or a refresh token."""
        about = self._published(_KEPT)[0]
        is_basic = "client_secret_basic" in about.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
        method = "none" if not secret else "client_secret_basic" if is_basic else "client_secret_post"
        with self._asking(), OAuth2Session(client, secret, token_endpoint_auth_method=method) as session:
            return dict(session.fetch_token(about["token_endpoint"], timeout=_TIMEOUT, allow_redirects=False, **grant))

    def user(self, access_token: str) -> Claims:
        url = self._published(_KEPT)[0].get("userinfo_endpoint")
        return self._get(url, {"Authorization": f"Bearer {access_token}"}) if url else {}

    def _published(self, newer_than: float) -> tuple[Claims, KeySet]:
        with self._lock:
            if self._known is None or time.monotonic() - self._known[0] > newer_than:
                about = self._get(f"{self.issuer.rstrip('/')}/.well-known/openid-configuration", {})
                if about.get("issuer") != self.issuer:
                    said = brief(str(about.get("issuer")), 200)
                    raise Refusal("unavailable", f"The provider calls itself {said}. Give exactly that as `issuer`.")
                urls = [str(url) for name, url in about.items() if name.endswith(("_endpoint", "jwks_uri"))]
                if not all(each.startswith("https://") or is_loopback(each) for each in urls):
                    raise Refusal("unavailable", f"{self.issuer} has an endpoint that is not https.")
                with self._asking():
                    keys: Any = self._get(about["jwks_uri"], {})
                    self._known = time.monotonic(), about, KeySet.import_key_set(keys)
            return self._known[1:]

    def _get(self, url: str, headers: dict[str, str]) -> Claims:
        with self._asking():
            answer = requests.get(url, headers=headers, timeout=_TIMEOUT, allow_redirects=False)
            if headers and answer.status_code in (400, 401, 403):
                raise Refusal("unauthenticated", "The provider no longer accepts this sign-in.")
            answer.raise_for_status()
            return dict(answer.json())

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except OAuthError as error:
            code: Code = "unauthenticated" if error.error in ("invalid_grant", "access_denied") else "unavailable"
            raise Refusal(code, f"The provider refused ({brief(str(error.error), 100)}). Try again.") from None
        except (requests.RequestException, JoseError, ValueError, TypeError, KeyError) as error:
            raise Refusal("unavailable", f"{self.issuer} gave no usable answer ({type(error).__name__}).") from None
