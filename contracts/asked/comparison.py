"""Match each deed to the ask that suits it best, and word what still differs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from foreshow.contracts.asked import amounts, asks, deeds, people, resources, times, titles
from foreshow.contracts.asked.asks import Ask, Request
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.world import Person, World
from foreshow.contracts.base.text import brief, counted, in_quotes
from foreshow.contracts.plan.plan import Notice, PlannedStep

LONGEST = 4_000  # characters. A longer request is shown, but not compared

_MOST, _EACH = 5, 200  # warnings, and deeds that are checked in full. The rest are checked only on what needs no read
_REMOVING = re.compile(
    r"\b(?:delet|remov|cancel|trash|bin\b|rid\b|gone|clear|clean|drop|purg|terminat|destroy|junk|spam)"
)


def differences(text: str, steps: Sequence[PlannedStep], world: World) -> list[Notice]:
    """Give a warning for each way in which the steps differ from the request."""
    if not 0 < len(text) <= LONGEST:
        return []
    comparison = _Comparison(asks.read(text, world.now.date()), [*deeds.of(steps, world.zone)], world)
    # Sentences that begin alike are about the same words of the request.
    found: dict[str, list[tuple[str, Deed]]] = {}
    for said, deed in comparison.differences():
        found.setdefault(said.partition(". Th")[0], []).append((said, deed))
    return [_notice(each, len(comparison.deeds)) for each in [*found.values()][:_MOST]]


def _notice(found: Sequence[tuple[str, Deed]], total: int) -> Notice:
    said, first = found[0]
    others = {id(deed) for _, deed in found} - {id(first)}
    more = f" {counted(len(others), 'other differs', 'others differ')} from that too." if others else ""
    ids = (getattr(deed.effect, "id", "") for _, deed in found if deed.old and deed.act in ("remove", "file"))
    about = tuple(dict.fromkeys(filter(None, ids))) if total > 1 else ()
    return Notice(code="differs_from_request", message=said + more, step=first.step.id, about=about)


class _Comparison:
    def __init__(self, request: Request, every: Sequence[Deed], world: World) -> None:
        self._request, self.deeds, self._world = request, [each for each in every if each.act != "draft"], world

    def differences(self) -> Iterator[tuple[str, Deed]]:
        answered: dict[int, list[Deed]] = {}
        for deed in self.deeds:
            yield from ((said, deed) for said in self._spared(deed))
            if not (suited := self._suited(deed.act, deed.kind)):
                yield from ((said, deed) for said in self._other_act(deed))
                continue
            found = {place: [*self._details(self._request.asks[place], deed)] for place in suited}
            best = min(found, key=lambda place: (len(found[place]), len(answered.get(place, ()))))
            yield from ((said, deed) for said in found[best][:2])
            answered.setdefault(best, []).extend([] if found[best] else [deed])
        for place, own in answered.items():
            yield from self._choice(self._request.asks[place], own)

    def _suited(self, act: str, kind: str) -> list[int]:
        """Give the places of the asks that a deed could be an answer to."""
        by_act = [place for place, each in enumerate(self._request.asks) if act in each.acts or not each.acts]
        is_aimed = act in ("remove", "change", "file") and kind in ("mail", "event")
        other = {"mail": "event", "event": "mail"}.get(kind) if is_aimed else "nothing"
        return [place for place in by_act if self._request.asks[place].kind != other]

    def _details(self, ask: Ask, deed: Deed) -> Iterator[str]:
        world, whole = self._world, self._request.text
        yield from people.of_target(ask, deed, world)
        yield from times.of_target(ask, deed, world)
        yield from titles.of_target(ask, deed, world)
        if deed.new:
            yield from people.of_recipients(ask, deed, world, self._reached, whole)
            yield from times.of_result(ask, deed, world)
            yield from titles.of_result(ask, deed, world)
        if deed.kind == "money":
            alike = [each for each in self.deeds[:_EACH] if each.act == deed.act]
            yield from amounts.of_money(ask, deed, alike, self._request.spared)
            yield from amounts.of_goods(ask, deed, world)
        if deed.kind in ("money", "resource"):
            yield from amounts.of_numbers(ask, deed)
            yield from resources.of_target(ask, deed, self._on_resources)

    def _choice(self, ask: Ask, own: Sequence[Deed]) -> Iterator[tuple[str, Deed]]:
        """Check how many things the plan has chosen for an ask, and whether they are the next or the last."""
        kinds = Counter((each.kind, getattr(each.effect, "type", "")) for each in own)
        things = {
            (e.old.title, e.old.start) if e.old and e.new and e.kind == "mail" else id(e): e
            for e in own
            if e.old or e.kind == "event"
        }
        if ask.most and len(things) > ask.most.value and len(kinds) == 1 and ask.kind == own[0].kind:
            yield f"You said {ask.most.words}. This plan is for {len(things):,}.", own[0]
        elif ask.order and len(own) <= _EACH:
            taken = {(each.old.title, each.old.start) for each in self.deeds if each.old}
            for deed in own[:3]:
                yield from ((said, deed) for said in titles.of_order(ask, deed, self._world, taken))

    def _other_act(self, deed: Deed) -> Iterator[str]:
        """Speak of a deed that no verb asks for, unless it may serve one that is asked for."""
        request, first = (
            self._request,
            next((e for e in self._request.asks if "read" not in e.acts), self._request.asks[0]),
        )
        is_for_another = any(deed.act in each.acts for each in request.asks)  # such as a meeting, where this is a mail
        if deed.act == "remove":
            is_replaced = any(e.act == "make" and e.kind == deed.kind for e in self.deeds) and "change" in first.acts
            is_excused = is_replaced or (
                _REMOVING.search(" ".join(e.text for e in request.asks)) and not is_for_another
            )
            is_excused = is_excused or (request.has_unknown_verb and not request.spared)
        elif deed.kind in ("resource", "money") and deed.act in ("make", "change"):
            serves = any(self._suited(each.act, each.kind) for each in self.deeds[:_EACH])
            is_excused = request.has_unknown_verb or serves or not all({*e.acts} <= _NO_MAKING for e in request.asks)
        else:
            is_excused = request.has_unknown_verb or deed.act == "file" or _is_part_of(deed, request)
        if not is_excused:
            what = f"{first.verb} {first.noun}" if is_for_another else first.verb
            yield f"You said {in_quotes(what.strip())}. This does something else: {brief(deed.effect.summary, 300)}"

    def _spared(self, deed: Deed) -> Iterator[str]:
        for ask in (each for each in self._request.spared if deed.act in each.acts or not each.acts):
            things = [each for each in (deed.new if deed.kind == "mail" and deed.new else deed.old,) if each]
            things += [deed.new] if deed.act == "make" and deed.new else []
            named = [each for each in ask.people if each.cue != "for"]
            names = [e.words for e in named for thing in things if people.fits(thing, e, deed, self._world)]
            if deed.kind == "resource":
                own = resources.text_of(deed)
                names = [each for each in resources.names_in(ask) if resources.mentions(own, each)]
                names += sorted(resources.stages(ask.text) & resources.stages(own))
                names = names if deed.act != "make" else []
            if names:
                yield f"You said to leave out {names[0]}. This does not: {brief(deed.effect.summary, 300)}"

    @cached_property
    def _reached(self) -> list[Person]:
        return [person for each in self.deeds if each.new for person in each.new.people]

    @cached_property
    def _on_resources(self) -> list[Deed]:
        return [each for each in self.deeds if each.kind == "resource"][:_EACH]


_NO_MAKING = {"remove", "decline", "read"}


def _is_part_of(deed: Deed, request: Request) -> bool:
    """Whether a deed is a usual way to do what is asked, though under another name."""
    acts = {act for each in request.asks for act in each.acts}
    if deed.kind == "event":
        return bool(re.search(r"\binvit", request.text)) or (deed.act in ("make", "change") and "change" in acts)
    if deed.kind == "money":
        return (deed.act == "collect" and not acts.isdisjoint(("make", "change"))) or (
            deed.act == "pay" and "make" in acts
        )
    return "unsubscribe" in request.text or "invite" in request.text
