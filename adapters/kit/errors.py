"""The errors that adapters and the wire raise."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.receipt import Outcome


class Blocked(Exception):
    """The world as observed does not allow the step. Say why, and what to do instead."""

    def __init__(self, code: str, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field


class NotModelled(Blocked):
    """The adapter cannot preview an operation. An approver can let one plan have it: see `Stage.allowed`."""

    def __init__(self, operation: str, message: str) -> None:
        super().__init__("not_modelled", message, operation)


class NotYet(Exception):
    """The provider is still catching up with a write. The read-back is repeated until `within` after the send.

    Then `found` stands as the result, unless the work was seen to be `under_way`: that outcome is unknown.
    """

    def __init__(
        self,
        message: str,
        found: Sequence[Effect] = (),
        within: timedelta = timedelta(seconds=10),
        under_way: bool = False,
    ) -> None:
        super().__init__(message)
        self.found, self.within, self.under_way = found, within, under_way


class NotDone(Exception):
    """A read-back found that a step has not taken effect, and why. One that is `pending` is read again later."""

    def __init__(
        self,
        outcome: Literal["declined", "pending", "needs_person"],
        message: str,
        found: Sequence[Effect] = (),
        private: Mapping[str, str] = {},
    ) -> None:
        super().__init__(message)
        self.outcome: Outcome = outcome
        self.found, self.private = found, private


class Unreachable(Exception):
    """The provider could not be reached, would not let us in, or stopped answering."""

    # The provider's own error as JSON, with nothing secret in it. The agent gets it, as it gets `Reply.answer`.
    answer: Mapping[str, Any] | None = None


class Denied(Unreachable):
    """The provider refused one read. The connection is still good."""


class OutOfTime(Unreachable):
    """An agent's read cannot go on before `Wire.deadline`. A search may give what it has, with a cursor."""


class Refused(Exception):
    """The provider definitely did not take a write."""

    # The provider's own error as JSON, with nothing secret in it. The agent gets it, as it gets `Reply.answer`.
    answer: Mapping[str, Any] | None = None


class Violation(Exception):
    """An adapter tried to act outside what it was allowed. The attempt was stopped."""


class MissingExtra(ImportError):
    def __init__(self, extra: str) -> None:
        super().__init__(
            f'this needs the `{extra}` extra. Install Foreshow with it: pip install ".[{extra}]" in a clone.'
        )
