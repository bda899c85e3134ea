"""Match each deed to the ask that suits it best, and word what still differs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

from foreshow.contracts.asked import acts, amounts, asks, changes, deeds, goods, people, resources, times, titles
from foreshow.contracts.asked.asks import Ask, Request
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.world import World
from foreshow.contracts.base.text import brief, counted
from foreshow.contracts.plan.plan import Notice, PlannedStep

_MOST_WARNINGS = 5
_MOST_PAIRS = 1_000  # of a deed and an ask, that are compared
_MOST_DRAFTS = 20
_MOST_RANKED = 200  # deeds, above which "next" and "last" are not checked


def differences(text: str, steps: Sequence[PlannedStep], world: World) -> list[Notice]:
    """Give a warning for each way in which the steps differ from the request."""
    if not (request := asks.read(text, world.now.date())):
        return []
    done = [*deeds.of(steps, world.zone)]
    every, drafts = ([each for each in done if (each.act == "draft") == is_draft] for is_draft in (False, True))
    compared = _sample(every, _MOST_PAIRS // (len(request.asks) + len(request.spared)))
    # Sentences that begin alike are about the same words of the request.
    found: dict[str, list[tuple[str, Deed]]] = {}
    for said, deed in chain(
        _Comparison(request, every, world).differences(compared), _of_drafts(request, drafts, world)
    ):
        found.setdefault(said.partition(". Th")[0], []).append((said, deed))
    return [_notice(each, len(every), len(compared)) for each in [*found.values()][:_MOST_WARNINGS]]


def _of_drafts(request: Request, drafts: Sequence[Deed], world: World) -> Iterator[tuple[str, Deed]]:
    """A draft is harmless whatever was asked, so only its recipients are compared."""
    reached = {person.address.lower() for each in drafts if each.new for person in each.new.people}
    writing = [each for each in request.asks if each.acts[:1] in (("draft",), ("send",))]
    for deed in drafts[:_MOST_DRAFTS] if writing else ():
        found = min(([*people.of_recipients(ask, deed, world, reached, request)] for ask in writing), key=len)
        yield from ((said, deed) for said in found[:1])


def _sample(every: Sequence[Deed], most: int) -> Sequence[Deed]:
    """Choose the deeds of a large plan that are likeliest to stand out.

    They are the oldest and the newest, and then one of each sort, the rarest first.
    """
    if len(every) <= most:
        return every
    sorts: dict[object, list[Deed]] = {}
    for each in every:
        whom = [person for thing in (each.old, each.new) if thing for person in thing.people]
        sorts.setdefault((each.act, each.type, *whom), []).append(each)
    dated = sorted((each for each in every if each.old and each.old.start), key=_start)
    rarest = (each[0] for each in sorted(sorts.values(), key=len))
    return [*dict.fromkeys([*dated[:1], *dated[-1:], *rarest, *every])][:most]


def _start(deed: Deed) -> float:
    return deed.old.start.timestamp() if deed.old and deed.old.start else 0


def _notice(found: Sequence[tuple[str, Deed]], total: int, compared: int) -> Notice:
    said, first = found[0]
    if others := {deed for _, deed in found} - {first}:
        more = counted(len(others), "other differs", "others differ")
        said += f" {'At least ' * (compared < total)}{more} from that too."
    ids = (getattr(deed.effect, "id", "") for _, deed in found if deed.old and deed.act in ("remove", "file"))
    about = tuple(dict.fromkeys(filter(None, ids))) if total > 1 else ()
    return Notice(code="differs_from_request", message=said, step=first.step.id, about=about)


class _Comparison:
    def __init__(self, request: Request, every: Sequence[Deed], world: World) -> None:
        self._request, self._deeds, self._world = request, every, world
        self._acts, self._changes = acts.Acts(request, every), changes.Changes(every)
        self._targets = {ask: resources.Target(ask, every) for ask in (*request.asks, *request.spared)}

    def differences(self, compared: Sequence[Deed]) -> Iterator[tuple[str, Deed]]:
        answered: dict[Ask, list[Deed]] = {ask: [] for ask in self._request.asks}
        for deed in compared:
            yield from ((said, deed) for said in self._spared(deed))
            if contrary := [*self._acts.contrary(deed)]:
                yield contrary[0], deed
                continue
            if not (suited := self._acts.suited(deed)):
                unasked = [*self._acts.unasked(deed)]
                yield from ((said, deed) for said in unasked)
                if unasked or not (suited := self._acts.served(deed)):
                    continue
            yield from ((said, deed) for said in self._acts.forbidden(deed))
            found = {ask: [*self._details(ask, deed)] or self._anyone(ask, deed) for ask in suited}
            best = min(found, key=lambda ask: (len(found[ask]), len(answered[ask])))
            yield from ((said, deed) for said in found[best][:2])
            if not found[best]:
                answered[best].append(deed)
        for deed in [each for each in compared if each.kind == "mail" and each.new][:1]:
            yield from ((said, deed) for said in people.of_copies(self._request, deed, self._world, self._reached))
        for ask, own in answered.items():
            yield from self._choice(ask, own, is_whole=len(compared) == len(self._deeds)) if own else ()

    def _details(self, ask: Ask, deed: Deed) -> Iterator[str]:
        world = self._world
        yield from people.of_target(ask, deed, world)
        yield from times.of_target(ask, deed, world)
        yield from titles.of_target(ask, deed, world)
        if deed.new:
            yield from people.of_recipients(ask, deed, world, self._reached, self._request)
            yield from times.of_result(ask, deed, world)
            yield from titles.of_result(ask, deed, world)
        if deed.kind == "money":
            yield from amounts.of_money(ask, deed, self._totals, self._request.spared)
            yield from goods.of_order(ask, deed, world, self._request.text)
            yield from times.of_ending(ask, deed, self._request.spared)
        yield from self._changes.differences(ask, deed)
        if deed.kind == "resource":
            yield from self._targets[ask].differences(deed)
            yield from resources.of_values(ask, deed)
            yield from amounts.of_settings(ask, deed)
            yield from amounts.of_made(ask, deed, self._made)

    def _anyone(self, ask: Ask, deed: Deed) -> list[str]:
        known = [*people.of_anyone(ask, deed, self._world, self._reached, self._request)]
        return known or [*people.of_unknown(ask, deed, self._world, self._request)]

    def _choice(self, ask: Ask, own: Sequence[Deed], is_whole: bool) -> Iterator[tuple[str, Deed]]:
        """Check how many things the plan has chosen for an ask, and whether they are the next or the last."""
        # A mail that is forwarded to two people in two steps is one thing.
        things = {
            (each.old.title, each.old.start) if each.old and each.new and each.kind == "mail" else each
            for each in own
            if each.old or each.kind == "event"
        }
        is_of_one_type = len({each.type for each in own}) == 1 and ask.kind in (None, own[0].kind)
        if ask.most and len(things) > ask.most.value and is_of_one_type:
            yield f"You said {ask.most.words}. This plan is for {'at least ' * (not is_whole)}{len(things):,}.", own[0]
        elif ask.order and len(own) <= _MOST_RANKED:
            taken = {(each.old.title, each.old.start) for each in self._deeds if each.old}
            for deed in own[:3]:
                yield from ((said, deed) for said in titles.of_order(ask, deed, self._world, taken))

    def _spared(self, deed: Deed) -> Iterator[str]:
        """Speak of a deed on something that the request says to leave alone."""
        for ask in (each for each in self._request.spared if deed.act in each.acts or not each.acts):
            if deed.kind == "resource":
                names = self._targets[ask].words_for(deed) if deed.act != "make" else []
            else:
                names = [*people.among(ask, deed, self._world), *goods.among(ask, deed)]
            if names:
                yield f"You said to leave out {names[0]}. This does not: {brief(deed.effect.summary, 300)}"

    @cached_property
    def _reached(self) -> set[str]:
        return {person.address.lower() for each in self._deeds if each.new for person in each.new.people}

    @cached_property
    def _made(self) -> Counter[str]:
        steps = {each.step.id: each.step for each in self._deeds if each.act == "make"}.values()
        return Counter(e.type for step in steps for e in step.effects if e.kind == "resource" and e.change == "create")

    @cached_property
    def _totals(self) -> amounts.Totals:
        totals: amounts.Totals = Counter()
        for each in self._deeds:
            if each.effect.kind == "money":
                totals[each.act, each.effect.amount.currency] += each.effect.amount.minor
        return totals
