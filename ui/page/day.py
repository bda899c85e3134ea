"""Lay out a day's events for the calendar drawing."""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from foreshow.contracts.plan.agenda import Day, Slot

_GUTTER, _COLUMN, _GAP, _TOP = 34, 150, 8, 22
_ROW = 20  # the least height of an event


@dataclass(frozen=True)
class Box:
    slot: Slot
    x: int
    y: int
    width: int
    height: int

    @property
    def lines(self) -> list[str]:
        """The title, wrapped, and the time if there is room for it."""
        if self.is_cut:
            return [*self._title[: self._rows - 1], f"{self._title[self._rows - 1]}…"]
        return [*self._title, *([self.slot.time] if len(self.slot.time) <= self._room else [])][: self._rows]

    @property
    def is_cut(self) -> bool:
        return len(self._title) > self._rows

    @property
    def _title(self) -> list[str]:
        return textwrap.wrap(self.slot.title, self._room)

    @property
    def _room(self) -> int:
        is_wide = (
            any(unicodedata.east_asian_width(each) == "W" for each in self.slot.title) or self.slot.title.isupper()
        )
        return max(self.width // (11 if is_wide else 7) - 1, 2)

    @property
    def _rows(self) -> int:
        return max((self.height - 4) // 13, 1)


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    headings: list[tuple[str, int]]
    hours: list[tuple[str, int]]
    boxes: list[Box]

    @property
    def cut(self) -> list[Slot]:
        """The events whose titles do not fit their boxes. They are listed in full below the drawing."""
        return [*{(each.slot.time, each.slot.title): each.slot for each in self.boxes if each.is_cut}.values()]


def draw(day: Day) -> Drawing:
    sides = {"Before": day.before, "After": day.after}
    timed = [slot for slots in sides.values() for slot in slots if not slot.all_day]
    first = min((slot.start // 60 for slot in timed), default=0)
    last = max((-(-max(slot.end, slot.start + 30) // 60) for slot in timed), default=0)
    hour = 44 if last - first <= 10 else 30
    top = _TOP + (_ROW + 2) * max(sum(slot.all_day for slot in slots) for slots in sides.values()) + 6
    boxes, headings = [], []
    for side, (name, slots) in enumerate(sides.items()):
        left = _GUTTER + side * (_COLUMN + _GAP)
        headings.append((name, left))
        whole = (slot for slot in slots if slot.all_day)
        boxes += [Box(slot, left, _TOP + row * (_ROW + 2), _COLUMN, _ROW) for row, slot in enumerate(whole)]
        placed = [
            Box(
                slot,
                left,
                top + (slot.start - first * 60) * hour // 60,
                _COLUMN,
                max((slot.end - slot.start) * hour // 60 - 1, _ROW),
            )
            for slot in slots
            if not slot.all_day
        ]
        boxes += _side_by_side(placed)
    hours = [(f"{each % 24:02}:00", top + (each - first) * hour) for each in range(first, last + 1)] if timed else []
    return Drawing(_GUTTER + 2 * _COLUMN + _GAP + 2, top + (last - first) * hour + 10, headings, hours, boxes)


def _side_by_side(boxes: Sequence[Box]) -> list[Box]:
    """Split the column between boxes that overlap."""
    runs: list[list[list[Box]]] = []  # each is a stretch of overlapping boxes, in lanes
    for box in boxes:
        if not runs or all(lane[-1].y + lane[-1].height <= box.y for lane in runs[-1]):
            runs.append([])
        lane = next((lane for lane in runs[-1] if lane[-1].y + lane[-1].height <= box.y), None)
        if lane is None:
            runs[-1].append(lane := [])
        lane.append(box)
    return [
        Box(box.slot, box.x + number * _COLUMN // len(run), box.y, max(_COLUMN // len(run) - 2, 1), box.height)
        for run in runs
        for number, lane in enumerate(run)
        for box in lane
    ]
