"""Send one HTTP request to the daemon, blocking or with asyncio. It uses no proxy and follows no redirect."""

import asyncio
import http.client
import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from foreshow.client.errors import BY_STATUS, ForeshowError, Invalid, NotAllowed, Unreachable

_TIMEOUT = 330  # seconds, a little over the longest wait


class Call(NamedTuple):
    method: str
    path: str
    body: bytes | None = None
    headers: Mapping[str, str] = {}
    pauses: tuple[float, ...] = ()  # seconds to wait before each retry. Empty if the call is unsafe to repeat
    until: float = 0  # a time of `time.monotonic`, up to which the call is repeated while the daemon is too busy

    def pause_after(self, error: ForeshowError, silences: Iterator[float]) -> float:
        """Give the seconds to wait before trying again, or raise the error."""
        if error.code in ("rate_limited", "unavailable") and (left := self.until - time.monotonic()) > 0:
            return min(1, left)
        if not isinstance(error, Unreachable) or (pause := next(silences, None)) is None:
            raise error
        return pause


def path_of(kind: str, given: str) -> str:
    """Build the API path of a plan or other object, from its id or from a link that ends in its id."""
    name = given.strip().partition("?")[0].rstrip("/").rpartition("/")[2]
    return f"/v1/{kind}/{quote(name.lower() or '-', safe='')}"


@dataclass(frozen=True)
class Connection:
    url: str
    token: str = field(repr=False)

    @classmethod
    def to(cls, url: str | None = None, token: str | None = None) -> "Connection":
        url = (os.environ.get("FORESHOW_URL", "") if url is None else url).strip() or "http://localhost:8470"
        token = (os.environ.get("FORESHOW_TOKEN", "") if token is None else token).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise NotAllowed("Set FORESHOW_TOKEN to a token from `foreshow token create`.", "unauthenticated")
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        except ValueError:
            is_sound = False
        if not is_sound:
            raise Invalid("FORESHOW_URL should be like http://localhost:8470. Correct it.", "setup")
        return cls(f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/mcp')}", token)

    def send(self, call: Call) -> bytes:
        silences = iter(call.pauses)
        while True:
            try:
                return self._once(call)
            except ForeshowError as error:
                time.sleep(call.pause_after(error, silences))

    async def send_async(self, call: Call) -> bytes:
        silences = iter(call.pauses)
        while True:
            try:
                return await self._once_async(call)
            except ForeshowError as error:
                await asyncio.sleep(call.pause_after(error, silences))

    def _once(self, call: Call) -> bytes:
        parts = urlsplit(self.url)
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(connect(parts.netloc, timeout=_TIMEOUT)) as connection:
                connection.request(call.method, parts.path + call.path, call.body, self._headers(call))
                response = connection.getresponse()
                body = response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise self._silent(call, error) from None
        return self._answer(call, response.status, response.headers.get_content_type(), body)

    async def _once_async(self, call: Call) -> bytes:
        import aiohttp  # slow to import

        asked = {"data": call.body, "headers": self._headers(call), "allow_redirects": False}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT)) as session,
                session.request(call.method, self.url + call.path, **asked) as response,  # type: ignore[arg-type]
            ):
                body = await response.read()
        except (OSError, ValueError, aiohttp.ClientError) as error:
            raise self._silent(call, error) from None
        return self._answer(call, response.status, response.content_type, body)

    def _headers(self, call: Call) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **call.headers}

    def _silent(self, call: Call, cause: object) -> Unreachable:
        remedy = "Start it with `foreshow serve`, or set FORESHOW_URL."
        error = Unreachable(f"No answer from the daemon at {self.url} ({str(cause) or 'timed out'}). {remedy}", "setup")
        error.idempotency_key = call.headers.get("Idempotency-Key")
        return error

    def _answer(self, call: Call, status: int, kind: str, body: bytes) -> bytes:
        if kind == "application/problem+json" and "code" in (problem := json.loads(body)):
            fields = {each["field"]: each["message"] for each in problem.get("errors", ())}
            error = BY_STATUS.get(status, ForeshowError)(problem["detail"], problem["code"], fields)
            error.answer = problem.get("answer")
            raise error
        if status in (502, 503, 504):
            raise self._silent(call, f"a proxy said {status}")
        if status >= 300 or not kind.startswith("application/"):
            raise ForeshowError(f"{self.url} is no Foreshow daemon ({status}). Check FORESHOW_URL.", "setup")
        return body
