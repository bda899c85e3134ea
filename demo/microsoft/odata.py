"""Calls, errors, and the parts of OData that the stand-in knows. Anything else is a violation."""

import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

from foreshow.demo.web import Json

Result = tuple[int, Any]  # a status, and JSON, a list to be paged, bytes or None
Handler = Callable[..., Result]


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str = "") -> None:
        super().__init__(message or code)
        self.reply: Result = status, {"error": {"code": code, "message": message or code}}


class Violation(ApiError):
    """What no correct client would send."""

    def __init__(self, message: str) -> None:
        super().__init__(400, "BadRequest", message)


@dataclass
class Seen:
    verb: str
    path: str  # below /v1.0
    query: dict[str, str]
    headers: Message
    data: bytes = b""
    body: Json = field(default_factory=dict)
    batched: bool = False

    @property
    def is_write(self) -> bool:
        return self.verb != "GET" and not self.path.endswith(("/getSchedule", "/getMailTips", "/$batch"))

    def only(self, *names: str) -> Json:
        """Return the body, whose fields must be among these."""
        if unknown := self.body.keys() - {*names}:
            raise Violation(f"{sorted(unknown)} cannot be set")
        return self.body


def new_id(lead: str) -> str:
    return f"{lead}{secrets.token_urlsafe(18)}="


def not_found() -> ApiError:
    return ApiError(404, "ErrorItemNotFound", "The specified object was not found in the store.")


def recipient(address: str, name: str = "") -> Json:
    return {"emailAddress": {"name": name or address, "address": address}}


def addresses(recipients: Iterable[Json]) -> list[str]:
    return [each["emailAddress"]["address"] for each in recipients]


def selected(item: Json, call: Seen) -> Json:
    """Apply `$select`. The id and the annotations always come [query-parameters]."""
    if "$select" not in call.query:
        return item
    names = {"id", call.query.get("$expand", "").partition("(")[0], *call.query["$select"].split(",")}
    return {name: value for name, value in item.items() if name in names or name[0] == "@"}


def filtered(items: Iterable[Json], call: Seen) -> list[Json]:
    """Apply a `$filter` of terms joined by `and`."""
    terms = re.findall(r"((?:'[^']*'|[^'])+?)(?: and |$)", call.query.get("$filter", ""))
    tests = [*map(_test, terms)]
    return [each for each in items if all(test(each) for test in tests)]


def _test(term: str) -> Callable[[Json], bool]:
    if found := re.fullmatch(r"contains\((\w+),'((?:[^']|'')*)'\)", term):
        name, text = found[1], found[2].replace("''", "'").lower()
        return lambda item: text in item[name].lower()
    found = re.fullmatch(r"([\w/]+) (eq|ge|lt) ('(?:[^']|'')*'|true|false|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)", term)
    if not found:
        raise Violation(f"the filter {term!r} is not understood")
    path, operator, given = found.groups()
    value = given[1:-1].replace("''", "'") if given[0] == "'" else {"true": True, "false": False}.get(given, given)

    def holds(item: Any) -> bool:
        for part in path.split("/"):
            item = item[part]
        return bool(item == value if operator == "eq" else (item >= value) == (operator == "ge"))

    return holds
