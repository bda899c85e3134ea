"""Check the verbs of a request against what a deed does."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from foreshow.contracts.asked.asks import Ask, Request
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.base.text import brief, in_quotes

_REMOVING = re.compile(
    r"\b(?:delet|remov|cancel|trash|bin\b|rid\b|gone|clear|clean|drop|purg|terminat|destroy|junk|spam)"
)
_EXPIRING = re.compile(r"\b(?:after|older than|once)\b")  # "delete logs after 30 days" asks for a setting
_NOT_MAKING = {"remove", "decline", "read"}
_NO_OBJECT = re.compile(r"(?: (?:it|them|anything|anyone|yet|please))*[ ,]*")
_OTHER_KIND = {"mail": "event", "event": "mail"}
# Changes that rule one another out. Each has the verbs that ask for it, by the word with which its summary begins.
_RIVALS = (
    {"Stops": "stop|pause|shut down|turn off|power off", "Starts": "start|turn on", "Reboots": "reboot|restart"},
    {"Opens": "open|allow", "Closes": "close|block|lock(?: down)?|revoke"},
    {"Attaches": "attach", "Detaches": "detach"},
)


class Acts:
    def __init__(self, request: Request, every: Sequence[Deed]) -> None:
        self._request, self._deeds = request, every
        self._asked = {act for each in request.asks for act in each.acts}

    def suited(self, deed: Deed) -> list[Ask]:
        """Give the asks that a deed could be an answer to."""
        other = _OTHER_KIND.get(deed.kind) if deed.act in ("remove", "change", "file") else None
        by_act = (each for each in self._request.asks if deed.act in each.acts or not each.acts)
        return [each for each in by_act if not (other and each.kind == other)]

    def unasked(self, deed: Deed) -> Iterator[str]:
        """Speak of a deed that no verb asks for, unless it may serve one that is asked for."""
        if not self._is_excused(deed):
            first = next((each for each in self._request.asks if "read" not in each.acts), self._request.asks[0])
            # If the act was asked for, then it was for another kind of thing.
            yield _otherwise(f"{first.verb} {first.noun}".strip() if deed.act in self._asked else first.verb, deed)

    def forbidden(self, deed: Deed) -> Iterator[str]:
        """Speak of an act that is ruled out altogether, as by "no refund". "Don't move it" allows other changes."""
        if deed.act != "change" and all(each.acts[:1] != (deed.act,) for each in self._request.asks):
            for each in self._request.spared:
                if each.acts[:1] == (deed.act,) and _NO_OBJECT.fullmatch(each.text.partition(each.verb)[2]):
                    yield f"You said not to {each.verb}. This does: {brief(deed.effect.summary, 300)}"

    def opposite(self, ask: Ask, deed: Deed) -> Iterator[str]:
        """Speak of a stop where a start was asked for, and the like. A restart can be a stop and then a start."""
        for rivals in _RIVALS:
            wanted = {word for word, verbs in rivals.items() if re.fullmatch(verbs, ask.verb)}
            is_rival = not _openings(deed).isdisjoint(rivals)
            if wanted and is_rival and wanted.isdisjoint(self._done):
                yield _otherwise(ask.verb, deed)

    def _is_excused(self, deed: Deed) -> bool:
        request = self._request
        if deed.act == "remove":
            is_replaced = "change" in self._asked and deed.kind in self._kinds_made
            is_implied = self._speaks_of_removing and "remove" not in self._asked
            return is_replaced or is_implied or (request.has_unknown_verb and not request.spared)
        if request.has_unknown_verb:
            return True
        if deed.act == "file" or (deed.kind in ("resource", "money") and deed.act in ("make", "change")):
            is_expiry = deed.kind == "resource" and any(_EXPIRING.search(each.text) for each in request.asks)
            others = self._asked - _NOT_MAKING - ({"pay"} if deed.kind != "resource" else set())
            return is_expiry or self._answers_an_ask or bool(others)
        return self._is_usual_way(deed)

    def _is_usual_way(self, deed: Deed) -> bool:
        """Whether a deed is a usual way to do what is asked, though under another name."""
        if deed.kind == "event":
            return "invit" in self._request.text or (deed.act in ("make", "change") and "change" in self._asked)
        if deed.kind == "money":
            return "make" in self._asked or (deed.act == "collect" and "change" in self._asked)
        return "unsubscribe" in self._request.text or "invite" in self._request.text

    @cached_property
    def _answers_an_ask(self) -> bool:
        return any(map(self.suited, {(each.act, each.kind): each for each in self._deeds}.values()))

    @cached_property
    def _kinds_made(self) -> set[str]:
        return {each.kind for each in self._deeds if each.act == "make"}

    @cached_property
    def _speaks_of_removing(self) -> bool:
        return any(_REMOVING.search(each.text.replace(each.verb, "", 1)) for each in self._request.asks)

    @cached_property
    def _done(self) -> set[str]:
        done = {word for each in self._deeds if each.kind == "resource" for word in _openings(each)}
        return done | {"Reboots"} if "Starts" in done else done


def _openings(deed: Deed) -> set[str]:
    return {each.summary.partition(" ")[0] for each in deed.step.effects[:5]}


def _otherwise(words: str, deed: Deed) -> str:
    return f"You said {in_quotes(words)}. This does something else: {brief(deed.effect.summary, 300)}"
