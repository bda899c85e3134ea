"""Checking a request's Signature Version 4 against the throwaway credentials."""

import hmac
import re
import secrets
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote

from botocore.utils import remove_dot_segments

from foreshow.ui.aws.calls import Fault
from foreshow.ui.aws.protocol.messages import Request

_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 +Credential=(?P<key>\w+)/(?P<scope>\d{8}/(?P<region>[\w-]+)/(?P<service>[\w.-]+)/aws4_request),"
    r" *SignedHeaders=(?P<signed>[^, ]+), *Signature=(?P<signature>[0-9a-f]{64})",
    re.ASCII,
)
_REFUSED = (
    "Nothing has happened. This endpoint takes only requests that are signed, in an Authorization header, with the "
    "credentials that `foreshow run` put in the environment. Remove any keys of the tool's own."
)


class Scope(NamedTuple):
    service: str  # the name that it is signed under, which several services can share
    region: str


@dataclass(frozen=True)
class Credentials:
    key_id: str = field(default_factory=lambda: "FORESHOW" + secrets.token_hex(6).upper())
    secret: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)

    def scope_of(self, request: Request) -> Scope:
        """Return what the request claims to be signed for, if it names this key. It needs no body."""
        said = self._authorization(request)
        return Scope(said["service"], said["region"])

    def verify(self, request: Request) -> None:
        said, body_hash = self._authorization(request), sha256(request.body).hexdigest()
        claimed = request.headers.get("x-amz-content-sha256", body_hash)
        path = request.path if said["service"] == "s3" else quote(remove_dot_segments(request.path) or "/", safe="/~")
        query = sorted((quote(name, safe="~"), quote(value, safe="~")) for name, value in request.query)
        headers = (f"{name}:{' '.join(request.headers.get(name, '').split())}\n" for name in said["signed"].split(";"))
        parts = (request.method, path, "&".join(map("=".join, query)), "".join(headers), said["signed"], claimed)
        canonical = sha256("\n".join(parts).encode(errors="surrogateescape")).hexdigest()
        text = "\n".join(("AWS4-HMAC-SHA256", request.headers.get("x-amz-date", ""), said["scope"], canonical))
        key = f"AWS4{self.secret}".encode()
        for part in (*said["scope"].split("/"), text):
            key = hmac.digest(key, part.encode(errors="surrogateescape"), "sha256")
        is_whole = claimed == body_hash or claimed.startswith(("UNSIGNED-PAYLOAD", "STREAMING-"))
        if not (hmac.compare_digest(key.hex(), said["signature"]) and is_whole):
            raise Fault("ForeshowWrongCredentials", _REFUSED, 403)

    def _authorization(self, request: Request) -> re.Match[str]:
        said = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        if not said or not hmac.compare_digest(said["key"], self.key_id):
            raise Fault("ForeshowWrongCredentials", _REFUSED, 403)
        return said
