"""iCalendar text as a tree of lines (RFC 5545, section 3.1).

A library's round trip rewrites every property. Here a line that nobody changes keeps its bytes.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from typing import NamedTuple

from foreshow.adapters.calendar.ical.model import Unreadable
from foreshow.adapters.calendar.ical.times import When
from foreshow.adapters.kit import brief

# iCalendar forbids these, or XML does, in which a CalDAV server lists its events.
UNSTORABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]")
_LINE = re.compile(r'([^;:]+)((?:;(?:"[^"]*"|[^":])*+)?):(.*)', re.DOTALL)
_PARAMETER = re.compile(r';([^=;]*)=((?:"[^"]*"|[^";])*+)')
_TIME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:T(\d\d):?(\d\d):?(\d\d)?(Z)?)?", re.ASCII | re.IGNORECASE)


class Line(NamedTuple):
    name: str  # in upper case
    head: str  # its parameters as written, each after its semicolon
    value: str

    @classmethod
    def parse(cls, text: str) -> "Line":
        found = _LINE.fullmatch(text)
        if not found:
            raise Unreadable(f"the line {brief(text, 40)!r} is malformed")
        return cls(found[1].upper(), found[2], found[3])

    @classmethod
    def of_text(cls, name: str, text: str) -> "Line":
        return cls(name, "", re.sub(r"[\\;,]", r"\\\g<0>", text).replace("\n", "\\n"))

    @property
    def text(self) -> str:
        return re.sub(r"\\(.)", lambda found: "\n" if found[1] in "nN" else found[1], self.value)

    def parameter(self, name: str) -> str:
        found = next((value for key, value in _PARAMETER.findall(self.head) if key.upper() == name), "")
        return re.sub(r"\^([n'^])", lambda each: {"n": " ", "'": '"', "^": "^"}[each[1]], found.strip('"'))

    def having(self, name: str, value: str | None) -> "Line":
        head = _PARAMETER.sub(lambda found: "" if found[1].upper() == name else found[0], self.head)
        if value:
            value = " ".join(value.split()).replace("^", "^^").replace('"', "^'")
            head += f';{name}="{value}"' if re.search("[;:,]", value) else f";{name}={value}"
        return self._replace(head=head)

    def times(self, zone_named: Callable[[str], tzinfo]) -> list[When]:
        """Parse the line's dates or times, taking the start of each period.

        `zone_named` is asked for "" if a time names no zone.
        """
        values = (each.partition("/")[0].strip() for each in self.value.split(","))
        return [read_time(each, lambda: zone_named(self.parameter("TZID"))) for each in values if each]

    def __str__(self) -> str:
        return f"{self.name}{self.head}:{self.value}"


@dataclass
class Part:
    name: str
    lines: list[Line] = field(default_factory=list)
    parts: list["Part"] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "Part":
        stack = [cls("")]
        unfolded = re.sub(r"\r*\n", "\n", re.sub(r"\r*\n[ \t]", "", text.lstrip("\ufeff")))
        for row in UNSTORABLE.sub(" ", unfolded).replace("\r", " ").split("\n"):
            line = Line.parse(row) if row.strip() else None
            if line and line.name == "BEGIN" and len(stack) < 20:
                stack[-1].parts.append(cls(line.value.strip().upper()))
                stack.append(stack[-1].parts[-1])
            elif line and line.name == "END" and stack[1:]:
                stack.pop()
            elif line:
                stack[-1].lines.append(line)
        if stack[1:] or not stack[0].parts:
            raise Unreadable("it is not iCalendar, or is cut short")
        return stack[0].parts[0]

    def all(self, name: str) -> list[Line]:
        return [line for line in self.lines if line.name == name]

    def first(self, name: str) -> Line | None:
        return next((line for line in self.lines if line.name == name), None)

    def text(self, name: str) -> str:
        line = self.first(name)
        return line.text if line else ""

    def put(self, name: str, lines: Iterable[Line]) -> None:
        """Replace the lines of that name with these."""
        place = next((index for index, line in enumerate(self.lines) if line.name == name), len(self.lines))
        self.lines = [*self.lines[:place], *lines, *(line for line in self.lines[place:] if line.name != name)]

    def __str__(self) -> str:
        own = "".join(f"{piece}\r\n" for line in self.lines for piece in _folded(str(line)))
        return f"BEGIN:{self.name}\r\n{own}{''.join(map(str, self.parts))}END:{self.name}\r\n"


def read_time(text: str, zone: Callable[[], tzinfo]) -> When:
    found = _TIME.fullmatch(text)
    try:
        if found is None:
            raise ValueError
        year, month, day, hour, minute, second = (int(each or 0) for each in found.groups()[:6])
        if found[4] is None:
            return date(year, month, day)
        clock = datetime(year, month, day, hour, minute, min(second, 59), tzinfo=UTC)
    except ValueError:
        raise Unreadable(f"{brief(text, 30)!r} is not a date or a time") from None
    return clock if found[7] else clock.replace(tzinfo=zone())


def written(when: When) -> str:
    """Write a date, or a time in UTC, in iCalendar's form."""
    return f"{when.astimezone(UTC):%Y%m%dT%H%M%SZ}" if isinstance(when, datetime) else str(when).replace("-", "")


def time_line(name: str, when: When, tzid: str | None) -> Line:
    """Make a line for a date or a time. A time is in UTC if `tzid` is None, and in no zone if it is empty."""
    if not isinstance(when, datetime):
        return Line(name, ";VALUE=DATE", written(when))
    if tzid is None or when.fold:  # a local time always means the first of two
        return Line(name, "", written(when))
    return Line(name, "", f"{when:%Y%m%dT%H%M%S}").having("TZID", tzid)


def _folded(line: str) -> Iterator[str]:
    data, lead, start = line.encode(), "", 0
    while True:
        end = start + 74
        while end < len(data) and data[end] & 0xC0 == 0x80:  # not inside a character
            end -= 1
        yield lead + data[start:end].decode()
        if end >= len(data):
            return
        lead, start = " ", end
