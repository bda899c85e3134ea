"""Check which change a request asks for, and which way it goes: on or off, up or down, sooner or later."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from foreshow.contracts.asked import amounts
from foreshow.contracts.asked.acts import otherwise
from foreshow.contracts.asked.asks import Ask
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.passage import VERB
from foreshow.contracts.base.text import brief, in_quotes

# Changes that rule one another out. Each has the words that ask for it, by the word with which its summary begins.
_RIVALS = (
    {
        "Stops": r"stop|halt|hibernate|pause|shut down|(?:turn|switch|power)(?: \S+){0,4} (?:off|down)",
        "Starts": r"start|wake|(?:turn|switch|power)(?: (?!off\b|down\b)\S+){0,4} (?:on|up)",
        "Reboots": "reboot|restart|bounce",
    },
    {"Opens": "open|allow|whitelist", "Closes": "close|block|lock|revoke|remove"},
    {"Attaches": "attach", "Detaches": "detach"},
    {"Charges": "charge(?= \\S+ card)|debit|run", "Invoices": r"invoice|(?:send|raise|issue)(?: \S+){0,4} invoice"},
)
# Words that ask for less than a deletion, and the types for which they do.
_SHORT_OF_DELETING = (
    (re.compile(r"(?:purge|empty|flush|drain|truncate) (?:\S+ ){0,3}(?:queue|bucket|table)\b"), "queue|bucket|table"),
    (re.compile("detach "), "(?:volume|instance)$"),
)
_MULTIPLES = {"double": 2, "triple": 3, "halve": 0.5}
# A setting that a request can name, and what a change of it would mention.
_FEATURES = {
    "encrypt(?:ion)?": r"encrypt|kms|\bsse",
    "versioning": "version",
    "replication": "replica",
    "lifecycle": "lifecycle",
    "retention": "retention|expir|lifecycle",
    "cors": "cors",
    "tag": "(?<!s)tag|label",
}
_SWITCHING = {
    True: re.compile(r"\b(?:enable|activate|(?:turn|switch)(?: (?!off\b)\S+){0,2}? on)\b"),
    False: re.compile(r"\b(?:disable|deactivate|suspend|(?:turn|switch)(?: \S+){0,2}? off)\b"),
}
_SWITCHES = {"true": True, "enabled": True, "active": True, "false": False, "disabled": False, "suspended": False}
_NEGATIVE = re.compile("disable|block|ignore|restrict|no")
_UPWARDS = {
    True: re.compile(r"\b(?:increase|raise|grow|double|extend|longer|scale(?: \S+){0,3}? (?:up|out))\b"),
    False: re.compile(r"\b(?:reduce|decrease|lower|shrink|halve|shorten|shorter|fewer|scale(?: \S+){0,3}? down)\b"),
}
_OF_A_PURPOSE = re.compile(r"\b(?:by \w+ing|latency|load|costs?|bill|errors|risk|speed|throughput)\b")
_LATER = {
    True: re.compile(r"\b(?:later|postpone|delay|defer)\b"),
    False: re.compile(r"\b(?:earlier|sooner|bring(?: \S+){0,4}? forward)\b"),
}
_OF_A_MEETING = {
    "time": "move|resched(?:ule)?|postpone|push",
    "guests": "add|invite|include",
    "title": "rename|retitle",
}
_INTO_A_FOLDER = re.compile(r"\b(?:to|into|in|under) (?:the |my )?([\w-]+) folder\b")
_INTO_A_NAME = re.compile(r"\b(?:to|into|in|under|as) (\w+)(?=(?:,? please)?[.!? ]*$)")


class Changes:
    def __init__(self, every: Sequence[Deed]) -> None:
        self._deeds = every

    def differences(self, ask: Ask, deed: Deed) -> Iterator[str]:
        if deed.kind == "mail":
            found = _of_filing(ask, deed)
        elif deed.kind == "event":
            found = self._of_meeting(ask, deed)
        else:
            found = self._rival(ask, deed) or self._of_setting(ask, deed)
        if found := found or _other_multiple(ask, deed):
            yield otherwise(found, deed)
        elif words := _opposite(ask, deed):
            yield f"You said {in_quotes(words)}. This does the opposite: {brief(deed.effect.summary, 300)}"

    def _rival(self, ask: Ask, deed: Deed) -> str:
        """Find a stop where a start was asked for, and the like. A restart can be a stop and then a start."""
        own = ask.text[ask.text.find(ask.verb) :] if ask.verb else ""
        for rivals in _RIVALS:
            wanted = {word for word, verbs in rivals.items() if re.match(rf"(?:{verbs})\b", own)}
            is_of_power = "Stops" in rivals and deed.type.endswith(".instance") and deed.act == "change"
            is_rival = not _openings(deed).isdisjoint(rivals) or (is_of_power and len(own.split()) <= 2)
            if wanted and wanted.isdisjoint(self._done) and is_rival:
                return ask.verb
        is_lesser = any(words.match(own) and re.search(types, deed.type) for words, types in _SHORT_OF_DELETING)
        return ask.verb if is_lesser and deed.act == "remove" else ""

    def _of_setting(self, ask: Ask, deed: Deed) -> str:
        if deed.kind == "resource" and deed.act == "change":
            for feature, signs in _FEATURES.items():
                said = re.search(rf"(?<![\w-])(?:{feature})(?![\w-])", ask.text)
                if said and (feature != "tag" or ask.verb == "tag") and not re.search(signs, self._mentioned):
                    return said[0]
        return ""

    def _of_meeting(self, ask: Ask, deed: Deed) -> str:
        wanted = {what for what, verbs in _OF_A_MEETING.items() if re.fullmatch(verbs, ask.verb)}
        is_measured = ask.verb == "add" and ask.said("LENGTH")
        done = _changed(deed) if deed.act == "change" and not is_measured else set()
        return ask.verb if wanted and done and wanted.isdisjoint(self._changed_in_meetings) else ""

    @cached_property
    def _changed_in_meetings(self) -> set[str]:
        return {what for each in self._deeds if each.kind == "event" for what in _changed(each)}

    @cached_property
    def _mentioned(self) -> str:
        return " ".join(f"{each.step.operation} {each.effect.summary} {each.text}" for each in self._deeds[:50]).lower()

    @cached_property
    def _done(self) -> set[str]:
        done = {word for each in self._deeds if each.kind in ("resource", "money") for word in _openings(each)}
        return done | {"Reboots"} if "Starts" in done else done


def _openings(deed: Deed) -> set[str]:
    return {each.summary.partition(" ")[0] for each in deed.step.effects[:5]}


def _changed(deed: Deed) -> set[str]:
    old, new = deed.old, deed.new
    if not (old and new):
        return {*_OF_A_MEETING} if new else set()
    differs = {
        "time": (old.start, old.end) != (new.start, new.end),
        "guests": new.people,
        "title": old.title != new.title,
    }
    return {what for what, does in differs.items() if does}


def _of_filing(ask: Ask, deed: Deed) -> str:
    folder = str((getattr(deed.effect, "after", None) or {}).get("folder", "")).lower()
    if deed.act != "file" or not folder or folder == (deed.old.folder.lower() if deed.old else ""):
        return ""
    if ask.verb in ("star", "flag", "pin") and not re.search("spam|junk", ask.text):
        return ask.verb
    if said := _INTO_A_FOLDER.search(ask.text):
        return "" if said[1].rstrip("s") in folder or said[1] in ("right", "same", "usual", "proper") else said[0]
    if ask.verb in ("move", "put", "file", "label") and (said := _INTO_A_NAME.search(ask.text)):
        name = next((each.words for each in ask.people if each.place == said.start(1)), "")
        is_junk = said[1] in ("spam", "junk")
        if (is_junk or name.istitle()) and not re.search("spam|junk|bulk" if is_junk else said[1][:4], folder):
            return f"{said[0].split()[0]} {name or said[1]}"
    marking = re.search(r"\bas (?:un)?read\b", ask.text)
    return f"{ask.verb} {marking[0]}" if marking and ask.verb == "mark" else ""


def _sizes(deed: Deed) -> list[tuple[Decimal, Decimal]]:
    """Give the old and the new value of each number that a deed changes, such as a subscription's quantity."""
    old, new = (
        [amounts.numbers(getattr(each, side, None), r"[0-9]+(?= ×)") for each in deed.step.effects[:5]]
        for side in ("before", "after")
    )
    counts = [(min(a), min(b)) for a, b in zip(old, new, strict=True) if len(a) == len(b) == 1 and a != b]
    return counts or [(was, value) for _, was, value in amounts.settings(deed) if was is not None]


def _other_multiple(ask: Ask, deed: Deed) -> str:
    factor = _MULTIPLES.get(ask.verb)
    sizes = _sizes(deed) if factor and not _OF_A_PURPOSE.search(ask.text) else []
    return ask.verb if factor and sizes and all(abs(float(a) * factor - float(b)) >= 1 for a, b in sizes) else ""


def _opposite(ask: Ask, deed: Deed) -> str:
    """Give the words that ask for the other direction."""
    if deed.act != "change":
        return ""
    old, new = deed.old, deed.new
    if (
        new
        and ask.verb in ("remove", "drop", "uninvite")
        and "remove" in ask.acts
        and any(person.is_called(each.words) for each in ask.people if each.cue == VERB for person in new.people)
    ):
        return ask.verb
    if old and new and old.start and new.start and old.end and new.end:
        longer = (new.end - new.start) - (old.end - old.start)
        later = new.start - old.start
        return _against(_LATER, ask, [later.days >= 0] if later else []) or _against(
            _UPWARDS, ask, [longer.days >= 0] if longer else []
        )
    rises = [] if _OF_A_PURPOSE.search(ask.text) else [new > old for old, new in _sizes(deed)]
    return _against(_UPWARDS, ask, rises) or _against(_SWITCHING, ask, [*_switched(ask, deed)])


def _against(ways: dict[bool, re.Pattern[str]], ask: Ask, went: Sequence[bool]) -> str:
    said = {way: found[0] for way, pattern in ways.items() if (found := pattern.search(ask.text))}
    return next(iter(said.values())) if went and said and said.keys().isdisjoint(went) else ""


def _switched(ask: Ask, deed: Deed) -> Iterator[bool]:
    """Yield the new position of each switch that the request names."""
    before, after = (getattr(deed.effect, each, None) or dict[str, Any]() for each in ("before", "after"))
    for name, value in after.items():
        words = [each.lower() for each in re.findall("[A-Z]?[a-z]{4,}", name)]
        is_named = any(each in ask.text for each in words) and not _NEGATIVE.match(name.lower())
        if is_named and before.get(name) != value and str(value).lower() in _SWITCHES:
            yield _SWITCHES[str(value).lower()]
