"""Effects: the fixed vocabulary in which every adapter says what a step would do, or did."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from foreshow.contracts.base.model import Integer, Json, Model

Kind = Literal["message", "resource", "money", "access", "breakage", "unknown"]
Reversibility = Literal["reversible", "compensable", "irreversible"]
GRAVITY: tuple[Reversibility, ...] = get_args(Reversibility)  # the mildest first

# request: derived from the exact request.  observed: read from the provider.
# inferred: follows from what was read.  acknowledged: the provider only said so.
# person: an approver said so.  none: not known.
Basis = Literal["request", "observed", "inferred", "acknowledged", "person", "none"]


class _Effect(Model):
    summary: str
    reversibility: Reversibility
    basis: Basis
    facts: dict[str, Json] = {}
    step: str = ""
    account: str = ""
    group: str | None = Field(
        None,
        description="One sentence for many like this one. It may hold `{count}` and `{names}`, "
        "and the sums `{total}`, `{bytes}` and `{amount}`.",
    )
    request: Integer | None = Field(
        None, description="Which of the step's requests causes this effect, from 0. By default the last."
    )


class Recipient(Model):
    address: str
    via: str
    name: str = ""


class Message(_Effect):
    """Someone is contacted."""

    kind: Literal["message"] = "message"
    recipients: tuple[Recipient, ...]
    subject: str


class Resource(_Effect):
    """Something is made, changed or removed."""

    kind: Literal["resource"] = "resource"
    change: Literal["create", "update", "delete"]
    type: str
    id: str
    name: str
    count: Integer = 1
    bytes: Integer | None = None
    approximate: bool = Field(False, description="All that a container holds. `count` and `bytes` may move.")
    before: dict[str, Json] | None = None
    after: dict[str, Json] | None = None


class Amount(Model):
    minor: Integer
    currency: Annotated[str, Field(pattern="^[A-Z]{3}$")]


class Money(_Effect):
    """Money moves, or a running cost changes."""

    kind: Literal["money"] = "money"
    direction: Literal["in", "out"]
    amount: Amount
    when: Literal["now", "next_invoice", "recurring"]
    period: str | None = None
    estimate: bool = False


class Access(_Effect):
    """Who can reach something changes."""

    kind: Literal["access"] = "access"
    grantee: str
    target: str
    public: bool


class Hop(Model):
    """One resource in `Breakage.path`. The first is the one that changes, and the last is the one that breaks."""

    type: str
    id: str
    name: str


class Breakage(_Effect):
    """Something that depends on a target stops working."""

    kind: Literal["breakage"] = "breakage"
    type: str
    id: str
    name: str
    because: str
    path: tuple[Hop, ...] = Field((), description="From the target that changes to this dependent.")


class Unknown(_Effect):
    """Something that could not be found out."""

    kind: Literal["unknown"] = "unknown"
    reversibility: Reversibility = "irreversible"
    basis: Basis = "none"
    about: str
    because: str
    may_hide: tuple[Kind, ...]


Effect = Annotated[Message | Resource | Money | Access | Breakage | Unknown, Field(discriminator="kind")]


def is_estimate(effect: Effect) -> bool:
    return effect.kind == "money" and effect.estimate


def is_bookkeeping(effect: Effect) -> bool:
    """Whether this is a reply's "answered" mark. It is shown, but clauses, the policy and outcomes ignore it."""
    return effect.kind == "resource" and effect.type == "mail.mark"


def binds_nothing(effect: Effect) -> bool:
    """Whether the effect is left out of comparisons, because it is an estimate or bookkeeping."""
    return is_estimate(effect) or is_bookkeeping(effect)


def is_unverified(effect: Effect) -> bool:
    """Whether it stands for a call that a server took, with results that nothing can read."""
    return effect.kind == "unknown" and effect.basis == "acknowledged"


def is_aside(effect: Effect) -> bool:
    """Whether this is an unknown that cannot hide any effect, such as whether a guest is free."""
    return effect.kind == "unknown" and not effect.may_hide


def is_incidental(effect: Effect) -> bool:
    """Whether this is a provider's own notification of a change, such as an invitation or a receipt."""
    return effect.kind == "message" and "certain" in effect.facts


def subject(effect: Effect) -> tuple[object, ...]:
    """Identify the thing that an effect acts on. Mail is identified by Message-ID, since a move changes its id."""
    return effect.account, getattr(effect, "type", None), effect.facts.get("message_id") or getattr(effect, "id", None)


def distinct(effects: Iterable[Resource]) -> list[Resource]:
    """Keep only the first step's effects on each resource, so that no resource is counted twice."""
    first: dict[object, str] = {}
    return [e for e in effects if first.setdefault((subject(e), str(e.facts.get("region"))), e.step) == e.step]


def principal(effects: Sequence[Effect]) -> list[Effect]:
    """Return a step's main effects.

    If it sends mail or moves money, records such as the Sent copy are not among them.
    """
    firm = [*filter(_is_firm, effects)]
    if any(effect.kind in ("message", "money") for effect in firm):
        return [each for each in firm if each.kind != "resource" or each.change != "create"]
    return firm


def _is_firm(effect: Effect) -> bool:
    if effect.kind == "resource":
        return not is_bookkeeping(effect)
    return effect.kind not in ("unknown", "breakage") and not (is_estimate(effect) or is_incidental(effect))
