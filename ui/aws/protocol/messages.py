"""HTTP messages as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from urllib.parse import parse_qsl

Protocol = Literal["query", "ec2", "json", "rest-json", "rest-xml", "smithy-rpc-v2-cbor"]


@dataclass(frozen=True)
class Request:
    method: str
    target: str  # the path and the query, still percent-encoded
    headers: Mapping[str, str]  # with names in lower case
    body: bytes = b""

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @cached_property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True, errors="strict")

    @cached_property
    def form(self) -> dict[str, str]:
        """The fields of a call in the query protocol, which can be in the body or the URL."""
        is_form = self.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
        return dict(self.query + (parse_qsl(self.body.decode(), True, errors="strict") if is_form else []))


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
