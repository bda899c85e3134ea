"""How an adapter reads the owner's other accounts, such as their other calendars."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from foreshow.contracts.plan.modes import Contact

if TYPE_CHECKING:
    from foreshow.adapters.kit.wire.wire import Wire

T = TypeVar("T")
A = TypeVar("A")


class Topic(Generic[T]):
    """Something that accounts can share. Adapters agree on one instance, and on the type `T` that reads it."""


@dataclass(frozen=True)
class Shared(Generic[T]):
    """An offer to the owner's other accounts. No agent can call it."""

    topic: Topic[T]
    open: Callable[["Wire"], T | None]  # none if the account turns out not to have it


@dataclass(frozen=True)
class Consulted(Generic[A]):
    account: str
    found: A | None
    trouble: str = ""  # why nothing was found, without that account's secrets
    is_withheld: bool = False  # the agent may not read that account, so pass on only what a warning needs
    is_preview_only: bool = False  # nothing may be sent through that account
    scrub: Callable[[str], str] = field(default=str, compare=False)  # removes that account's secrets from a text
    # After a `discreet` consultation, call this before you show anything of the answer or the trouble. If it goes only
    # into one fact of `Rehearsed.private`, give that fact's name.
    cite: Callable[..., object] = field(default=str, compare=False)


class Company:
    """What the open wires of one plan have in common. This one has no other account to read; the daemon's has."""

    def __init__(self) -> None:
        self.memory: dict[object, Any] = {}
        self._wires = 0

    def consult(
        self, topic: Topic[T], read: Callable[[T], A], besides: Shared[T] | None, only: str | None, discreet: bool
    ) -> list[Consulted[A]]:
        return []

    def contact(self, account: str) -> Contact | None:
        """Return who has answered on a consulted account's own wire."""
        return None

    def join(self) -> None:
        self._wires += 1

    def leave(self) -> None:
        self._wires -= 1
        if not self._wires:
            self.close()

    def close(self) -> None:
        self.memory.clear()
