"""The writes that share a plan, and the steps that they become."""

import hmac
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from foreshow.contracts.base import limits
from foreshow.contracts.base.text import listing
from foreshow.ui.aws.calls import Call, Fields

CALLS = 20_000  # in one plan
BYTES = limits.BODY_BYTES - 1024 * 1024
_KEYS = 1000  # in one DeleteObjects
_NOT_IN_XML = re.compile("[\x00-\x1f\x85\u2028\ufffe\uffff]")  # or not the same after a parser has read it


@dataclass(frozen=True)
class Step:
    """One call, or the deletions of several objects as one DeleteObjects."""

    id: str
    calls: Sequence[Call]

    @property
    def call(self) -> Call:
        first = self.calls[0]
        if not self.calls[1:]:
            return first
        objects = [{name: value for name, value in each.params.items() if name != "Bucket"} for each in self.calls]
        params = {"Bucket": first.params["Bucket"], "Delete": {"Objects": objects}}
        return Call("s3", "DeleteObjects", params, first.region)


class Batch:
    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self.calls: list[Call] = []
        self._bytes = self._steps = self._in_last_step = 0
        for call in calls:
            self.add(call)

    def has_room(self, call: Call) -> bool:
        has_step = self._steps < limits.STEPS or self._merges(call)
        return not self.calls or (has_step and len(self.calls) < CALLS and self._bytes + _size(call) <= BYTES)

    def takes(self, call: Call) -> bool:
        """Add the call if there is room for it, and say whether there was."""
        if has_room := self.has_room(call):
            self.add(call)
        return has_room

    def add(self, call: Call) -> None:
        if not self._merges(call):
            self._steps, self._in_last_step = self._steps + 1, 0
        self._in_last_step += 1
        self._bytes += _size(call)
        self.calls.append(call)

    def steps(self) -> list[Step]:
        return [Step(f"step{number}", calls) for number, calls in enumerate(self._grouped(), 1)]

    def proposed(self, account: str) -> list[Fields]:
        """Return the steps as an intent has them."""
        return [{"id": e.id, "account": account, "action": "aws.call", "params": e.call.fields} for e in self.steps()]

    def intent(self, account: str, key: str) -> Fields:
        """Return the intent. Its title ends in a digest of the calls, by which the same command finds its plan again.

        The digest is keyed, since a call can hold a secret. It leaves out the tokens that an SDK makes up each time.
        """
        steps, counts = self.steps(), Counter(each.name for each in self.calls)
        text = json.dumps([account, *(_without_tokens(each.call).text for each in steps)])
        named = [name if count == 1 else f"{count:,} × {name}" for name, count in counts.items()]
        return {
            "title": f"{listing(named, 5)} (run {hmac.digest(key.encode(), text.encode(), 'sha256').hex()[:12]})",
            "steps": self.proposed(account),
        }

    def _merges(self, call: Call) -> bool:
        is_alike = bool(self.calls) and _bucket(call) is not None and _bucket(call) == _bucket(self.calls[-1])
        return is_alike and self._in_last_step < _KEYS

    def _grouped(self) -> Iterator[list[Call]]:
        for bucket, run in groupby(self.calls, _bucket):
            calls, most = [*run], _KEYS if bucket else 1
            calls = sorted(calls, key=lambda each: each.text) if bucket else calls
            yield from (calls[start : start + most] for start in range(0, len(calls), most))


def _bucket(call: Call) -> tuple[str, str | None] | None:
    """Return the bucket and the region of a call that DeleteObjects could make as well."""
    is_plain = call.name == "s3:DeleteObject" and call.params.keys() <= {"Bucket", "Key", "VersionId"}
    return (call.params["Bucket"], call.region) if is_plain and not _NOT_IN_XML.search(call.params["Key"]) else None


def _size(call: Call) -> int:
    return len(call.text) + 200


def _without_tokens(call: Call) -> Call:
    members = call.model.input_shape.members if call.model.input_shape else {}
    kept = {name: each for name, each in call.params.items() if not members[name].metadata.get("idempotencyToken")}
    return replace(call, params=kept)


def is_repeat(call: Call, earlier: Call) -> bool:
    return call.name == earlier.name and _without_tokens(call) == _without_tokens(earlier)
