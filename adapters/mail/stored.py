"""A message in the mailbox, as far as its headers tell."""

from datetime import UTC, datetime
from typing import NamedTuple

from foreshow.adapters.kit.imap_syntax import Fetched, Place
from foreshow.adapters.mail.headers import Headers, moment

FIELDS = (
    "FROM TO CC BCC SUBJECT DATE MESSAGE-ID IN-REPLY-TO REFERENCES LIST-ID LIST-UNSUBSCRIBE PRECEDENCE AUTO-SUBMITTED"
)
_LONG_AGO = datetime.fromtimestamp(0, UTC)


class Stored(NamedTuple):
    id: str
    folder: str
    flags: tuple[str, ...]
    date: datetime
    size: int
    headers: Headers
    # Where its bytes are today: on the server, or only in the plan that will make it.
    source: Place | bytes

    @classmethod
    def fetched(cls, folder: str, validity: int, fetched: Fetched) -> "Stored":
        place, headers = Place(folder, validity, fetched.uid), Headers(fetched.data)
        # The Date field can lie about the future, and an import resets the arrival time. The earlier is right.
        written, arrived = moment(headers.get("date")), moment(fetched.arrived)
        date = min(written, arrived) if written and arrived else written or arrived or _LONG_AGO
        flags = tuple([flag for flag in fetched.flags if flag != "\\Recent"])
        return cls(str(place), folder, flags, date, fetched.size, headers, place)

    def has(self, flag: str) -> bool:
        return flag.lower() in map(str.lower, self.flags)
