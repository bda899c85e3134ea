"""Checking what an agent asserts, by making the read that it names."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.text import brief, counted
from foreshow.contracts.plan import references
from foreshow.contracts.plan.intent import Assertion
from foreshow.contracts.plan.plan import Asserted
from foreshow.daemon.host.calls import Duties, Failure, Mismatched, Unread

_UNREAD = "that could not be read"


def checked(duties: Duties, assertions: Sequence[Assertion]) -> tuple[Asserted, ...]:
    return tuple(_checked(duties, each) for each in assertions)


def require(duties: Duties, assertions: Sequence[Assertion]) -> None:
    """Raises `Mismatched` unless all of them still hold."""
    for each in (each for each in checked(duties, assertions) if not each.holds):
        failure = Unread if each.found.startswith(_UNREAD) else Mismatched
        raise failure("assertion_failed", f"The agent asserts {each.says}, but now {each.found}.")


def _says(assertion: Assertion) -> str:
    read = f"{assertion.action} {_shown(assertion.params)} on {assertion.account}"
    counts = [] if assertion.count is None else [counted(assertion.count, "item")]
    fields = [f"{assertion.field} = {_shown(assertion.equals)}"] if assertion.field else []
    return f"that {read} gives {' with '.join([*counts, *fields])}"


def _checked(duties: Duties, assertion: Assertion) -> Asserted:
    """Check one assertion. It fails if the read fails or is incomplete, and it repeats the read's own caveat."""
    note = partial(duties.host.read_log.note, duties.agent, assertion, plan=duties.name)
    try:
        duties.host.gate.require_granted(duties.agent, [assertion.account], to_change=False)
        account = duties.accounts.named(assertion.account, "account")
        read = duties.accounts.read(account, assertion.action)
        params = validated(read.params, assertion.params, "params", read.context)
        page = duties.read(account, read, params).model_dump(mode="json")
    except (Failure, Refusal) as failure:
        note(failure)
        return Asserted(says=_says(assertion), holds=False, found=f"{_UNREAD} ({str(failure).rstrip('.')})")
    note(len(page["items"]))
    found, caveat = _fault(assertion, page), f" ({page['note'].rstrip('.')})" if page.get("note") else ""
    return Asserted(says=_says(assertion) + caveat, holds=not found, found=found)


def _fault(assertion: Assertion, page: dict[str, Any]) -> str:
    if page["next"] is not None:
        return "it gives more than one page"
    if assertion.count not in (None, len(page["items"])) or (assertion.field and not page["items"]):
        return f"it gives {counted(len(page['items']), 'item')}"
    for item in page["items"] if assertion.field else ():
        try:
            if _shown(found := references.at(item, assertion.field or ""), None) != _shown(assertion.equals, None):
                return f"it is {_shown(found)}"
        except LookupError as error:
            return f"there is no such field ({str(error).rstrip('.')})"
    return ""


def _shown(value: object, most: int | None = 200) -> str:
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return brief(text, most) if most else text
