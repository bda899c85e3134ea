"""Reading the lines that `plan -json` and `apply -json` print."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from foreshow.adapters.kit import brief, counted, listing
from foreshow.adapters.terraform.masks import Masks
from foreshow.adapters.terraform.plan import Change

# By how an error's summary starts.
_REMEDIES = {
    "No value for required variable": "Give it in `variables`, or in a .tfvars file.",
    "Error acquiring the state lock": (
        "Wait for the other run to end. If there is none, a person can release the lock with `force-unlock`."
    ),
    "Error releasing the state lock": "The lock may still be held. A person can release it with `force-unlock`.",
    "Saved plan is stale": "Rehearse the plan again.",
}


class Events:
    def __init__(self, masks: Masks, lines: Iterable[bytes] = ()) -> None:
        self.status: int | None = None  # how the program ended, if that is known
        self.has_begun = False  # it has the lock and has accepted the plan, so the state may have changed
        self._masks, self._errors, self._other = masks, list[str](), list[str]()
        self._started, self._finished, self._failed = (defaultdict[str, list[str]](list) for _ in range(3))
        for each in lines:
            self.hear(each)

    def hear(self, line: bytes) -> None:
        text = line.decode(errors="replace").strip()
        try:
            event = json.loads(text)
            kind, hook = event["type"], event.get("hook") or {}
        except (ValueError, KeyError, TypeError):
            if text.startswith("exit ") and text[5:].isdecimal():
                self.status = int(text[5:])
            elif text and not (text.startswith("{") or self._other[20:]):  # that is an event, cut short
                self._other.append(text)
            return
        kept = {"apply_start": self._started, "apply_complete": self._finished, "apply_errored": self._failed}
        self.has_begun |= kind in (*kept, "planned_change")
        if kind in kept:
            kept[kind][hook["resource"]["addr"]].append(hook["action"])
        elif kind == "diagnostic" and event["diagnostic"].get("severity") == "error":
            self._errors.append(self._worded(event["diagnostic"]))

    @property
    def was_killed(self) -> bool:
        """Whether it may have had no chance to save its state, or to tell all that it did, as on a full disk.

        Terraform itself exits with 0, or with 1 and a reason.
        """
        return self.status != 0 and not (self.status == 1 and (self._errors or self._other))

    @property
    def has_finished_any(self) -> bool:
        return bool(self._finished)

    @property
    def errors(self) -> str:
        found = [*dict.fromkeys(self._errors)] or [brief(self._masks.text(" ".join(self._other)), 600)]
        return listing(found, 5, " ")

    def has_finished(self, change: Change, action: str) -> bool:
        """A success counts for every change, since one of marks alone has no event, and a full disk loses some."""
        return self.status == 0 or action in self._finished.get(_address(change), ())

    def is_in_doubt(self, change: Change) -> bool:
        """Whether work on it began, and was not seen to finish."""
        started, finished = (each.get(_address(change), ()) for each in (self._started, self._finished))
        return self.status != 0 and len(started) > len(finished)

    def has_begun_to_create(self, change: Change) -> bool:
        return "create" in self._started.get(_address(change), ())

    def progress(self) -> str:
        ended = {name: len(self._finished.get(name, ())) + len(self._failed.get(name, ())) for name in self._started}
        busy = [self._masks.address(name) for name, each in self._started.items() if len(each) > ended[name]]
        done = f"{counted(sum(map(len, self._finished.values())), 'change')} finished"
        return f"{done}, and working on {listing(busy, 3)}." if busy else f"{done}."

    def _worded(self, diagnostic: dict[str, Any]) -> str:
        summary, span = str(diagnostic.get("summary", "")), diagnostic.get("range")
        place = f"{span['filename']}, line {span['start']['line']}: " if span else ""
        detail = brief(" ".join(self._masks.text(str(diagnostic.get("detail", ""))).split()), 500)
        remedy = next((remedy for start, remedy in _REMEDIES.items() if summary.startswith(start)), "")
        return " ".join(filter(None, (f"{place}{brief(self._masks.text(summary), 500).rstrip('.')}.", detail, remedy)))


def _address(change: Change) -> str:
    return change.key.rpartition(" (deposed ")[0] or change.key
