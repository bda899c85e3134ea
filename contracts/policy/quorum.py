"""Count approvals. A person counts once, however many tokens they have, and can satisfy several needs at once."""

from collections import Counter
from collections.abc import Iterable, Sequence

from foreshow.contracts.plan.verdict import Need

ANYONE = Need(people=1, among=(), rule="")


def unmet(needs: Sequence[Need], given: Iterable[str]) -> list[Need]:
    """Return the needs that the given approvals leave open, reduced by those approvals."""
    people = {each.casefold() for each in given}
    left = []
    for need in needs:
        if not (counted := sum(map(need.counts, people))):
            left.append(need)
        elif counted < need.people:
            among = tuple(each for each in need.among if each not in people)
            # A list that is used up stays, since an empty one would let anyone count.
            rest = {"among": among} if among or not need.among else {"besides": (*need.besides, *need.among)}
            left.append(need.model_copy(update={"people": need.people - counted, **rest}))
    return left


def counts(needs: Sequence[Need], person: str) -> bool:
    return any(need.counts(person) for need in needs)


def required(needs: Sequence[Need], given: Sequence[str]) -> int:
    """Count the approvers needed in all, assuming that those who satisfy the most needs approve first."""
    if not any(need.among or need.besides for need in needs):
        return max([len(given), *(need.people for need in needs)])
    people = [*given]
    while left := unmet(needs, people):
        named = Counter(person for need in left for person in need.among if need.counts(person))
        if not named and all(need.among for need in left):  # nobody is left who could meet them
            return len(people) + max(need.people for need in left)
        people.append(named.most_common(1)[0][0] if named else f"\n{len(people)}")
    return len(people)
