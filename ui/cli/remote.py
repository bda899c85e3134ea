"""Talking to a running daemon."""

import http.client
import json
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from foreshow.contracts.errors import Refusal
from foreshow.ui.cli.options import DEFAULT_PORT


def get(path: str, **query: object) -> Any:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return json.loads(call("GET", f"{path}?{given}"))


def post(path: str, **body: object) -> Any:
    return json.loads(call("POST", path, json.dumps(body).encode()))


def every(path: str, **query: object) -> Iterator[Any]:
    page: dict[str, Any] = {"next": None}
    while True:
        page = get(path, cursor=page["next"], **query)
        yield from page["items"]
        if page["next"] is None:
            return


def path_of(kind: str, given: str) -> str:
    """For an id, or a link that ends in one."""
    return f"/v1/{kind}/{quote(given.strip().rstrip('/').rpartition('/')[2].lower() or '-', safe='')}"


def call(method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> bytes:
    """Uses no proxy, follows no redirect and never retries."""
    url = os.environ.get("FORESHOW_URL", "").strip() or f"http://localhost:{DEFAULT_PORT}"
    token = os.environ.get("FORESHOW_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise Refusal("unauthenticated", "Set FORESHOW_TOKEN to a token from `foreshow token create`.")
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        connection = connect(parts.netloc, timeout=330)
        sent = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **(headers or {})}
        connection.request(method, parts.path.rstrip("/") + path, body, sent)
        response = connection.getresponse()
        answer = response.read()
        connection.close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        remedy = "Start it with `foreshow serve`, or set FORESHOW_URL."
        raise Refusal("setup", f"No answer from the daemon at {url} ({error}). {remedy}") from None
    if response.headers.get_content_type() == "application/problem+json":
        problem = json.loads(answer)
        raise Refusal(problem["code"], problem["detail"])
    if response.status >= 300 or response.headers.get_content_maintype() != "application":
        raise Refusal("setup", f"{url} answered {response.status}, and is not a Foreshow daemon. Check FORESHOW_URL.")
    return answer
