"""A message in the mailbox, as far as its headers tell."""

from dataclasses import dataclass
from datetime import UTC, datetime

from foreshow.adapters.kit.imap_syntax import Fetched, Place
from foreshow.adapters.mail.headers import Headers, moment, split

FIELDS = (
    "FROM TO CC BCC SUBJECT DATE MESSAGE-ID IN-REPLY-TO REFERENCES LIST-ID LIST-UNSUBSCRIBE PRECEDENCE AUTO-SUBMITTED"
)


@dataclass(frozen=True, slots=True)
class Stored:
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
        place, headers = Place(folder, validity, fetched.uid), Headers(split(fetched.data)[0])
        # The Date field can lie about the future, and an import resets the arrival time. The earlier is right.
        known = filter(None, (moment(headers.get("date")), moment(fetched.arrived)))
        date = min(known, default=datetime.fromtimestamp(0, UTC))
        flags = tuple(flag for flag in fetched.flags if flag != "\\Recent")
        return cls(str(place), folder, flags, date, fetched.size, headers, place)

    def has(self, flag: str) -> bool:
        return flag.lower() in map(str.lower, self.flags)
