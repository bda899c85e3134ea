"""What another account can lend to a Terraform account: its credentials, and what it knows of resources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from foreshow.adapters.kit import Blocked, Effect, Json, Kind, Near, Notice, Resource, Topic, Unreachable, Wire
from foreshow.adapters.terraform.plan import Change

A = TypeVar("A")


@dataclass
class Known:
    """What a cloud account says of one change."""

    type: str = ""  # as the account's own effects have it
    id: str = ""
    facts: dict[str, Json] = field(default_factory=dict)
    deletion: Resource | None = None
    effects: list[Effect] = field(default_factory=list)
    examined: set[Kind] = field(default_factory=set)  # the kinds of effect that it has looked for
    exists: bool = False  # it is to be created, and is there already


@dataclass
class Advice:
    account: str | None = None  # its name, if it is not the step's own
    known: dict[str, Known] = field(default_factory=dict)  # by `Change.key`
    warnings: list[Notice] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    not_searched: list[str] = field(default_factory=list)
    nearby: list[Near] = field(default_factory=list)
    where: dict[str, str] = field(default_factory=dict)


class Cloud(Protocol):
    def environment(self, is_writing: bool) -> Mapping[str, str]:
        """Return the variables that make the provider act as this account."""

    def advise(self, changes: Sequence[Change], asking: Wire) -> Advice:
        """`asking` is the wire of the Terraform account, which says what its plan needs."""

    def still_there(self, deleted: Sequence[Change]) -> dict[str, bool]:
        """Say by `Change.key` whether each resource exists. One that cannot be looked up is left out."""


CLOUD = Topic[Cloud]()
Advisor = Callable[[Sequence[Change]], Advice]


def ask(account: str, wire: Wire, question: Callable[[Cloud], A]) -> A:
    answers = wire.consult(CLOUD, question, only=account)
    if not answers:
        raise Blocked("account_changed", f"`aws` is {account!r}, which is no AWS account. Correct foreshow.toml.")
    if answers[0].found is None:
        raise Unreachable(f"The account {account!r} could not be read. {answers[0].trouble}")
    return answers[0].found


def advisor(account: str | None, wire: Wire) -> Advisor:
    def advise(changes: Sequence[Change]) -> Advice:
        if not account:
            return Advice()
        advice = ask(account, wire, lambda cloud: cloud.advise(changes, wire))
        advice.account = account
        return advice

    return advise
