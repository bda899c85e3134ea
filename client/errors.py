"""The exceptions that the client raises."""

from collections.abc import Mapping
from typing import Any


class ForeshowError(Exception):
    """The base of all client errors. `code` is the API's code, and `fields` says what is wrong in each field."""

    answer: dict[str, Any] | None = None  # for a read that failed, the provider's own error

    def __init__(self, message: str, code: str = "", fields: Mapping[str, str] = {}) -> None:
        super().__init__(message)
        self.code, self.fields = code, dict(fields)


class Invalid(ForeshowError):
    """The input is malformed or too large."""


class NotAllowed(ForeshowError):
    """The token is missing, revoked or of the wrong role."""


class NotFound(ForeshowError):
    """There is no such plan or receipt, or it is another agent's."""


class Conflict(ForeshowError):
    """The plan is not in a state that allows this."""


class Unreachable(ForeshowError):
    """There was no answer. A proposal may still have arrived: propose it again with this `idempotency_key`."""

    idempotency_key: str | None = None


BY_STATUS = {401: NotAllowed, 403: NotAllowed, 404: NotFound, 409: Conflict, 413: Invalid, 422: Invalid}
