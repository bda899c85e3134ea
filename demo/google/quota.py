"""Gmail's quota for one user, counted in fixed minutes. The prices are kept apart from the adapter's, to check them."""

import time
from collections.abc import Callable

from foreshow.demo.google.discovery import ApiError, Seen

_PRICES = {
    "drafts.create": 10,
    "drafts.delete": 10,
    "drafts.get": 20,
    "drafts.list": 5,
    "drafts.send": 100,
    "filters.create": 5,
    "filters.delete": 5,
    "history.list": 2,
    "labels.create": 5,
    "labels.delete": 5,
    "labels.patch": 5,
    "messages.batchDelete": 50,
    "messages.batchModify": 50,
    "messages.get": 20,
    "messages.list": 5,
    "settings.updateVacation": 5,
    "threads.get": 40,
}


class Quota:
    def __init__(self) -> None:
        self.limit = 6_000
        self.clock: Callable[[], float] = time.monotonic
        self.spent = self.refusals = 0  # since the start
        self._minute = self._in_minute = 0

    def charge(self, call: Seen) -> None:
        """Count a call against the quota, or refuse it with a 403 and no Retry-After.

        Batched calls count one by one.
        """
        if not call.operation.startswith("gmail."):
            return
        name = ".".join(call.operation.split(".")[-2:])
        has_body = name.endswith(".get") and name in _PRICES and call.params.get("format", "full") in ("full", "raw")
        units = _PRICES.get(name, 1) * (3 if has_body else 1)
        if (minute := int(self.clock() // 60)) != self._minute:
            self._minute, self._in_minute = minute, 0
        if self._in_minute + units > self.limit:
            self.refusals += 1
            raise ApiError(403, "rateLimitExceeded", "This user's quota for the minute is exceeded.")
        self._in_minute += units
        self.spent += units
