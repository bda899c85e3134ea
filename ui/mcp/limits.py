"""Leaving the accounts that are closed to an agent out of the rules that it is told."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from foreshow.contracts.api import GuardView, Standing
from foreshow.contracts.plan.contract import Rule
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.policy.model import Forbid, Policy

T = TypeVar("T", bound=Forbid | GuardView)


def within(grant: Grant, rules: Sequence[Rule], policy: Policy, now: Standing) -> tuple[list[Rule], Policy, Standing]:
    return (
        [each for each in rules if not each.account or grant.opens(each.account)],
        policy.model_copy(update={"forbid": _cut(grant, policy.forbid), "require": _cut(grant, policy.require)}),
        now.model_copy(update={"guards": _cut(grant, now.guards)}),
    )


def _cut(grant: Grant, rules: Iterable[T]) -> tuple[object, ...]:
    kept = ((each, tuple(filter(grant.opens, each.accounts))) for each in rules)
    return tuple(each.model_copy(update={"accounts": names}) for each, names in kept if names or not each.accounts)
