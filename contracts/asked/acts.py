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
_ENDING = re.compile(r"\b(?:stop|lapse|expire|run out|renew|no longer|leaving)")  # of a subscription
_EXPIRING = re.compile(r"\b(?:after|older than|once)\b")  # "delete logs after 30 days" asks for a setting
_NOT_MAKING = {"remove", "decline", "read"}
_NO_OBJECT = re.compile(r"(?: (?:it|them|anything|anyone|yet|please))*[ ,]*")
_ATTENDING = re.compile(
    r"\b(?:yes(?= to\b)|(?<=: )yes|accept|count me in|i(?:'m| am) (?:in(?= for)|attending|going(?= to the\b))"
    r"|i(?:'ll| will) (?:attend|be there))\b"
)
_REFUSING = re.compile(
    r"n't\b|\b(?:no|not|cannot|declin|reject|turn|skip|cancel|instead|so\b|other|rest|regret|out of|but\b)"
)
_OTHER_KIND = {"mail": "event", "event": "mail"}


class Acts:
    def __init__(self, request: Request, every: Sequence[Deed]) -> None:
        self._request, self._deeds = request, every
        self._asked = {act for each in request.asks for act in each.acts}

    def suited(self, deed: Deed) -> list[Ask]:
        """Give the asks that a deed could be an answer to."""
        other = _OTHER_KIND.get(deed.kind) if deed.act in ("remove", "change", "file") else None
        by_act = (each for each in self._request.asks if deed.act in each.acts or not each.acts)
        return [each for each in by_act if not (other and each.kind == other)]

    def served(self, deed: Deed) -> list[Ask]:
        """Give the asks that nothing else in the plan answers, and that this deed must then be meant for."""
        other = _OTHER_KIND.get(deed.kind)
        left = (each for each in self._request.asks if each not in self._answered and "read" not in each.acts)
        is_unknown = self._request.has_unknown_verb or self._request.is_open_ended
        return [] if is_unknown else [each for each in left if not (other and each.kind == other)]

    def unasked(self, deed: Deed) -> Iterator[str]:
        """Speak of a deed that no verb asks for, unless it may serve one that is asked for."""
        if not self._is_excused(deed):
            first = next((each for each in self._request.asks if "read" not in each.acts), self._request.asks[0])
            # If the act was asked for, then it was for another kind of thing.
            yield otherwise(f"{first.verb} {first.noun}".strip() if deed.act in self._asked else first.verb, deed)

    def forbidden(self, deed: Deed) -> Iterator[str]:
        """Speak of an act that is ruled out altogether, as by "no refund". "Don't move it" allows other changes."""
        is_asked = any(each.acts[:1] == (deed.act,) for each in self._request.asks)
        if deed.act != "change":
            for each in self._request.spared:
                is_unsent = each.verb == "send" and deed.act in ("reply", "forward")
                is_ruled_out = is_unsent or (each.acts[:1] == (deed.act,) and not is_asked)
                if is_ruled_out and each.verb and _NO_OBJECT.fullmatch(each.text.partition(each.verb)[2]):
                    yield f"You said not to {each.verb}. This does: {brief(deed.effect.summary, 300)}"

    def contrary(self, deed: Deed) -> Iterator[str]:
        """Speak of declining an invitation that the request says yes to, in words that need no verb."""
        text = self._request.text
        if deed.act == "decline" and not _REFUSING.search(text) and (said := _ATTENDING.search(text)):
            yield f"You said {in_quotes(said[0])}. This does the opposite: {brief(deed.effect.summary, 300)}"

    def _is_excused(self, deed: Deed) -> bool:
        request = self._request
        if deed.act == "remove":
            is_replaced = "change" in self._asked and deed.type in self._types_made
            is_implied = self._speaks_of_removing and "remove" not in self._asked
            is_renewed = any(each.verb == "renew" for each in request.asks)
            is_ended = deed.kind == "money" and not is_renewed and bool(_ENDING.search(request.text))
            return is_replaced or is_implied or is_ended or (request.has_unknown_verb and not request.spared)
        if request.has_unknown_verb or request.is_open_ended:
            return True
        if deed.act == "file" or (deed.kind in ("resource", "money") and deed.act in ("make", "change")):
            is_expiry = deed.kind == "resource" and any(_EXPIRING.search(each.text) for each in request.asks)
            others = self._asked - _NOT_MAKING - ({"pay"} if deed.kind != "resource" else set())
            return is_expiry or bool(self._answered) or bool(others)
        return self._is_usual_way(deed)

    def _is_usual_way(self, deed: Deed) -> bool:
        """Whether a deed is a usual way to do what is asked, though under another name."""
        if deed.kind == "event":
            return "invit" in self._request.text or (deed.act in ("make", "change") and "change" in self._asked)
        if deed.kind == "money":
            return "make" in self._asked or (deed.act == "collect" and "change" in self._asked)
        return "unsubscribe" in self._request.text or "invite" in self._request.text

    @cached_property
    def _answered(self) -> set[Ask]:
        return {
            ask for each in {(each.act, each.kind): each for each in self._deeds}.values() for ask in self.suited(each)
        }

    @cached_property
    def _types_made(self) -> set[str]:
        return {each.type for each in self._deeds if each.act == "make"}

    @cached_property
    def _speaks_of_removing(self) -> bool:
        return any(_REMOVING.search(each.text.replace(each.verb, "", 1)) for each in self._request.asks)


def otherwise(words: str, deed: Deed) -> str:
    return f"You said {in_quotes(words)}. This does something else: {brief(deed.effect.summary, 300)}"
