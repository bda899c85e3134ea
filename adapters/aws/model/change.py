"""What a call does to one resource, as effects and as something to read back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.prices import Bill
from foreshow.adapters.aws.model.resource import Thing, given
from foreshow.adapters.kit import Access, Breakage, Effect, Hop, Resource

# whole: the dependent stops.  part: some of it stops, so what depends on it may get by.  maybe: it may get by itself.
# starved: it is sound, but gets no more input, which matters only to what it feeds.
Harm = Literal["whole", "part", "maybe", "starved"]

# The words for a harm that is less than "will stop working", by the verb of its summary.
_LESSER_HARMS = {"Interrupts": "will be down for a while", "Slows": "will slow down"}


@dataclass
class Change:
    """What happens to one resource, and all that follows from it."""

    before: Thing | None
    after: Thing | None
    effects: list[Effect]
    expected: Fields | None  # what reading it back must show. None if it must be gone
    evidence: Literal["reading", "reply"] = "reading"
    breaks: Literal["nothing", "maybe", "surely"] = "nothing"
    priced: bool = True
    hits: list[tuple[Thing, str, Harm]] = field(default_factory=list)  # dependents that the previewer found itself
    harmless: set[str] = field(default_factory=set)  # settings whose change the previewer itself found to harm nothing
    # What is billed besides the resource's own price, each month. None if it is unpriced.
    surcharges: dict[str, Bill | None] = field(default_factory=dict)
    check: Fields | None = None  # how to read a derived change back, in place of `expected` and `evidence`

    @property
    def thing(self) -> Thing:
        thing = self.before or self.after
        assert thing
        return thing

    @property
    def is_idle(self) -> bool:
        return all(each.facts.get("unchanged") for each in self.effects)

    def loses(
        self, summary: str, what: str, count: int, size: int | None = None, name: str = "everything in", **facts: Any
    ) -> None:
        """Add the deletion of the resource's contents.

        The count is approximate, since it covers whatever is there by then.
        """
        thing = self.thing
        self.effects.append(
            Resource(
                summary=summary,
                reversibility="irreversible",
                basis="observed",
                facts=facts_of(thing) | within(thing) | facts,
                change="delete",
                type=what,
                id=f"{thing.id}/*",
                name=f"{name} {thing.name}",
                count=count,
                bytes=size,
                approximate=True,
            )
        )

    def empties(self, summary: str, what: str, count: int, size: int | None, amount: str) -> None:
        """Add the deletion of all of the resource's contents. `amount` words the total for many such resources."""
        self.loses(summary, what, count, size, contents=True)
        group = f"Deletes everything in {{count}} {self.thing.kind.plural()}: about {amount} in all."
        self.effects[-1] = self.effects[-1].model_copy(update={"group": group})

    def interrupts(self, because: str, is_sure: bool = True, verb: str = "Interrupts") -> None:
        """Record that the resource stops for a while, or works less well, as a side effect of the call."""
        thing = self.thing
        self.breaks = "maybe" if self.breaks == "nothing" else self.breaks
        harm = {"harm": _LESSER_HARMS[verb]} if is_sure and verb in _LESSER_HARMS else {}
        self.effects.append(
            Breakage(
                summary=f"{verb if is_sure else 'May break'} {thing}: {because}.",
                reversibility="compensable",
                basis="inferred",
                facts=facts_of(thing) | {"certain": is_sure, "hops": 0} | harm,
                type=thing.kind.label,
                id=thing.id,
                name=thing.name,
                because=f"{because[0].upper()}{because[1:]}.",
                path=(Hop(type=thing.kind.label, id=thing.id, name=thing.name),),
            )
        )

    def stops(self, because: str, verb: str = "Takes down") -> None:
        """Record that the resource stops working until another call changes that."""
        self.breaks = "surely"
        self.interrupts(because, verb=verb)
        group = f"{verb} {{count}} {self.thing.kind.plural()}: {{names}}."
        self.effects[-1] = self.effects[-1].model_copy(update={"group": group})

    def add_facts(self, place: int, **facts: Any) -> None:
        self.effects[place] = self.effects[place].model_copy(update={"facts": self.effects[place].facts | facts})

    def make_irreversible(self) -> None:
        self.effects = [
            each.model_copy(update={"reversibility": "irreversible"})
            if each.kind in ("resource", "access") and not each.facts.get("unchanged")
            else each
            for each in self.effects
        ]

    def opens(self, summary: str, grantee: str, public: bool = False, **facts: Any) -> None:
        self._access(summary, grantee, public, {"change": "grant", **facts})

    def closes(self, summary: str, grantee: str, **facts: Any) -> None:
        self._access(summary, grantee, False, {"change": "revoke", **facts})

    def _access(self, summary: str, grantee: str, public: bool, facts: Fields) -> None:
        self.effects.append(
            Access(
                summary=summary,
                # What was seen while it stood open stays seen.
                reversibility="compensable" if facts["change"] == "grant" else "reversible",
                basis="request",
                facts=facts_of(self.thing) | facts,
                grantee=grantee,
                target=self.thing.arn if self.thing.kind.label.startswith("iam.") else self.thing.id,
                public=public,
            )
        )


def facts_of(thing: Thing) -> Fields:
    facts = given({"region": thing.region, "arn": thing.arn, "tags": thing["Tags"]}, "region arn tags")
    if thing.kind.label == "s3.object":  # a previewer that has read the bucket puts its facts here
        facts["within"] = {"type": "s3.bucket", "name": thing.id.partition("/")[0], "tags_unread": True}
    if held := thing.info.get("CodeSha256") or thing.info.get("VersionIdsToStages"):
        facts["revision"] = held if isinstance(held, str) else " ".join(sorted(held))
    is_unread = "Tags" in thing.kind.parts and thing["Tags"] is None and not thing.new
    return facts | ({"tags_unread": True} if is_unread else {})


def within(container: Thing) -> Fields:
    return {"within": {"type": container.kind.label, "name": container.name, **facts_of(container)}}
