"""Gmail's quota: what each call costs, and who has to leave room for whom.

The figures are Google's for Cloud projects made since May 2026. Older projects have more units, and pay fewer.
"""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

from foreshow.adapters.kit import OutOfTime, Pacer, Unreachable

UNITS_A_MINUTE = 6_000
LARGEST_BATCH = 500  # units. With more, a preview could wait for ever behind an agent's small reads

_COSTS = {
    1: "getProfile labels.get labels.list settings.sendAs.list settings.filters.list settings.forwardingAddresses.list"
    " settings.getVacation",
    2: "history.list",
    5: "messages.list drafts.list labels.create labels.delete labels.patch settings.filters.create"
    " settings.filters.delete settings.updateVacation",
    10: "drafts.create drafts.delete",
    20: "messages.get drafts.get",
    40: "threads.get",
    50: "messages.batchModify messages.batchDelete",
    100: "drafts.send messages.send",
}
_COST = {f"gmail.users.{name}": units for units, names in _COSTS.items() for name in names.split()}
_WITH_BODY = 3  # times the cost of the headers alone
# The units that each kind of read leaves unspent. An approved write may take the last one.
_LEFT_BY_AGENT, _LEFT_BY_PREVIEW, _LEFT_BY_APPROVED_PLAN = 1_500, 1_000, 250
_PATIENCE = 600  # seconds


def cost(operation: str, params: Mapping[str, object]) -> int:
    return _COST.get(operation, 20) * (_WITH_BODY if params.get("format") in ("raw", "full") else 1)


def pacer(units_a_minute: int) -> Pacer:
    return Pacer(units_a_minute, 60)


@dataclass(frozen=True)
class Share:
    """One wire's share of a mailbox's quota. `deadline` and `is_approved` are the wire's."""

    pacer: Pacer
    deadline: float | None
    is_approved: bool

    def read(self, units: int) -> None:
        """Wait until a read fits, and count it."""
        if self.deadline is None:
            reserve = _LEFT_BY_APPROVED_PLAN if self.is_approved else _LEFT_BY_PREVIEW
            if not self.pacer.take(units, within=_PATIENCE, reserve=reserve):
                raise Unreachable("Other plans have used up Gmail's quota for ten minutes. Try again when they end.")
        elif not self.pacer.take(units, within=max(self.deadline - time.monotonic(), 1), reserve=_LEFT_BY_AGENT):
            seconds = max(math.ceil(self.pacer.wait_for(units + _LEFT_BY_AGENT)), 1)
            raise OutOfTime(f"Gmail's quota for this minute is used up. There is room again in {seconds} s.")

    def write(self, units: int) -> None:
        """Count a write. It waits only if other writes have just used up the room that is kept for them."""
        if not self.pacer.take(units, within=60):
            self.pacer.spend(units)

    def require_time(self, seconds: float) -> None:
        """Raise `OutOfTime` if pausing for so long would take an agent's read past its deadline."""
        if self.deadline is not None and time.monotonic() + seconds > self.deadline:
            raise OutOfTime("Gmail is turning reads away for now. Try again in a minute.")
