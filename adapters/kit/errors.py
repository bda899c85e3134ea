class Blocked(Exception):
    """The world as observed does not allow the step. Say why, and what to do instead."""

    def __init__(self, code: str, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field


class Unreachable(Exception):
    """The provider could not be reached, would not let us in, or stopped answering."""


class Denied(Unreachable):
    """The provider refused one read. The connection is still good."""


class Refused(Exception):
    """The provider definitely did not take a write."""


class Violation(Exception):
    """An adapter tried to act outside what it was allowed. The attempt was stopped."""
