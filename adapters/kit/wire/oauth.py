"""The cache of OAuth 2 access tokens, which every adapter uses."""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, final
from urllib.parse import urlencode, urlsplit

from pydantic import SecretStr

from foreshow.adapters.kit.errors import Unreachable
from foreshow.adapters.kit.settings import ServerSettings
from foreshow.adapters.kit.wire.evidence import StandIns
from foreshow.adapters.kit.wire.fence import lifted
from foreshow.adapters.kit.wire.http import Call, Http
from foreshow.adapters.kit.wire.refresh_tokens import RefreshToken
from foreshow.contracts.base.text import brief

# By the error codes of RFC 6749, section 5.2.
_REMEDIES = {
    "invalid_grant": "The `refresh_token` has expired or was revoked. Get a new one.",
    "invalid_client": "Check the account's `client_id` and `client_secret`.",
    "invalid_scope": "The client may not have the scope that it asks for. Grant it at the provider.",
    "unauthorized_client": "The client may not use this kind of grant. Allow it at the provider.",
}


class OAuth:
    """Gets access tokens from a token endpoint, and keeps each until it is about to expire.

    Make one for each account, and pass it to each `Http` channel. With no `refresh_token`, the grant is client
    credentials. `as_json` is for an endpoint that takes JSON in place of a form, and `fields`, such as `resource`, go
    with every request. If the provider rotates the refresh token, the new one is stored in the home folder before its
    access token is used.
    """

    def __init__(
        self,
        settings: ServerSettings,
        token_url: str,
        client_id: str,
        client_secret: SecretStr | None = None,
        refresh_token: SecretStr | None = None,
        as_json: bool = False,
        fields: Mapping[str, str] = {},
    ) -> None:
        self.__server, self.__as_json = settings.server(token_url), as_json
        self.__client = {"client_id": client_id, **fields}
        if client_secret:
            self.__client["client_secret"] = client_secret.get_secret_value().strip()
        configured = refresh_token.get_secret_value().strip() if refresh_token else ""
        self.__refresh = RefreshToken(settings._home, self.__server, client_id, configured) if configured else None
        self.__access_token, self.__renew_at = "", 0.0
        self.__scopes: frozenset[str] | None = None
        self.__lock = threading.Lock()

    def error_of(self, answer: dict[str, Any]) -> str:
        """Return the `error` that `refusal` gets. Override it where the provider gives a finer code."""
        return str(answer.get("error", ""))

    def refusal(self, status: int, error: str) -> Exception:
        """Return what to raise when the endpoint refuses the credentials. Override it to give the provider's remedy."""
        remedy = _REMEDIES.get(error, "Check the account's `client_id`, `client_secret` and `refresh_token`.")
        return self.__no_token(status, error, remedy)

    @final
    @property
    def scopes(self) -> frozenset[str] | None:
        """The scopes of the latest access token, or None if the endpoint has not named any."""
        return self.__scopes

    @final
    def scrub(self, text: str, mask: str = "[secret]") -> str:
        """Mask the current tokens in a provider's words. The daemon masks only the secrets that are in the config."""
        for token in filter(None, (self.__access_token, self.__refresh.value if self.__refresh else "")):
            text = text.replace(token, mask).replace(json.dumps(token)[1:-1], mask)
        return text

    def _current(self, stand_ins: StandIns) -> str:
        with lifted(), self.__lock:
            if time.time() >= self.__renew_at:
                self.__renew(stand_ins)
            return self.__access_token

    def _expire(self) -> None:
        self.__renew_at = 0

    def __renew(self, stand_ins: StandIns) -> None:
        if refresh := self.__refresh:
            with refresh.in_use():
                status, said = self.__post({"grant_type": "refresh_token", "refresh_token": refresh.value}, stand_ins)
                if status == 200 and said.get("refresh_token"):
                    refresh.value = str(said["refresh_token"])
        else:
            status, said = self.__post({"grant_type": "client_credentials"}, stand_ins)
        if status != 200 or not isinstance(said.get("access_token"), str):
            error = brief(self.scrub(self.error_of(said)), 60)
            if status == 429 or status >= 500:
                raise self.__no_token(status, error, "Try again later.")
            raise self.refusal(status, error)
        self.__access_token = said["access_token"]
        self.__scopes = frozenset(str(said["scope"]).split()) if said.get("scope") else None
        # It is renewed early, so that no write is sent with a token that has just expired.
        self.__renew_at = time.time() + 0.8 * int(said.get("expires_in") or 300)

    def __post(self, grant: dict[str, str], stand_ins: StandIns) -> tuple[int, dict[str, Any]]:
        form = grant | self.__client
        kind, body = ("json", json.dumps(form)) if self.__as_json else ("x-www-form-urlencoded", urlencode(form))
        headers = {"Content-Type": f"application/{kind}", "Accept": "application/json"}
        channel = _TokenChannel(self.__server)
        channel._open(stand_ins)
        try:
            answer = channel.read(Call("POST", urlsplit(self.__server.url).path or "/", headers, body.encode()))
        finally:
            channel._close()
        with suppress(ValueError, TypeError):
            return answer.status, dict(json.loads(answer.body))
        return answer.status, {}

    def __no_token(self, status: int, error: str, remedy: str) -> Unreachable:
        return Unreachable(f"{self.__server.url} gave no access token ({status} {error}). {remedy}")


class _TokenChannel(Http):
    def only_reads(self, call: Call) -> bool:
        return True  # a refresh changes nothing that a preview is about
