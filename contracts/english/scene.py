"""What the names in a correction can stand for: the plan's people, folders, resources and steps."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foreshow.contracts.corrections.protection import among, own_name
from foreshow.contracts.corrections.repair import effects_of
from foreshow.contracts.plan.effects import Effect, Resource, is_bookkeeping, is_incidental
from foreshow.contracts.plan.intent import Step
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.contracts.preview.guests import included, new_guests
from foreshow.contracts.preview.tally import moves

_SYNONYMS = {
    "calendar.event": ("meeting", "appointment", "booking", "invitation", "invite"),
    "mail.message": ("mail", "email", "e-mail"),
    "s3.object": ("file",),
}
_REPLACING = "replace replaced replacing replacement replacements recreate recreated recreating".split()


def spelt(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def singular(word: str) -> str:
    return re.sub(r"(?<=ss)es$|(?<!s)s$", "", re.sub("ies$", "y", word))


def stems(text: str) -> list[str]:
    return [singular(word) or word for word in spelt(text).split()]


@dataclass(frozen=True)
class Scene:
    steps: dict[str, str]  # each one's action, by its id
    effects: Sequence[Effect]
    own_domains: tuple[str, ...]
    personal: Collection[str] = ()  # the ids of mail from real people, among bulk mail
    known: Sequence[str] = ()  # with no plan, the addresses that earlier plans have contacted

    @classmethod
    def of(cls, asked: Sequence[Step], planned: Sequence[PlannedStep], own_domains: tuple[str, ...]) -> "Scene":
        warned = (each for step in planned for each in step.warnings if each.code == "personal_mail")
        personal = {name for each in warned for name in each.about}
        effects = [each for each in effects_of(planned) if not is_bookkeeping(each)]
        return cls({step.id: step.action for step in asked}, effects, own_domains, personal)

    @cached_property
    def recipients(self) -> list[str]:
        return [*dict.fromkeys(address for effect in self.effects for address in included(effect))]

    @cached_property
    def outsiders(self) -> list[str]:
        is_inside = among(self.own_domains, loosely=False)
        return [each for each in self.recipients if not is_inside(each)]

    @cached_property
    def mail(self) -> list[Resource]:
        """The stored mail that the plan would move, mark or delete."""
        held = (each for each in self.effects if each.kind == "resource" and each.type == "mail.message")
        return [each for each in held if each.change != "create"]

    @cached_property
    def subjects(self) -> dict[str, str]:
        """A map from the id of each stored mail to the words of its subject, each between spaces."""
        return {each.id: f" {' '.join(stems(each.name))} " for each in self.mail}

    @cached_property
    def senders(self) -> set[str]:
        return {str(each.facts.get("sender")).lower() for each in self.mail}

    @cached_property
    def touched(self) -> list[Resource]:
        """The existing resources that the plan would change or delete."""
        return [each for each in self.effects if each.kind == "resource" and each.change != "create"]

    @cached_property
    def kinds(self) -> dict[str, str]:
        """A map from everyday nouns to the touched types. Types that share a noun map to one pattern."""
        found: dict[str, str] = {}
        for kind in sorted({each.type for each in self.touched}):
            noun = kind.rpartition(".")[2]
            for word in (singular(noun.replace("_", " ")), *_SYNONYMS.get(kind, ())):
                found[word] = f"*.{noun}" if word in found else kind
        return found

    def events_of(self, steps: Collection[str]) -> list[str]:
        return [*{each.name for each in self.touched if each.step in steps and each.type == "calendar.event"}]

    @cached_property
    def parties(self) -> dict[str, str]:
        """A map from each step to the address of the customer whom it charges, bills or refunds."""
        return {step: address for step, (address, _) in self._customers.items()}

    @cached_property
    def _customers(self) -> dict[str, tuple[str, str]]:
        """Each step's customer, as an address and a name. Without an address, the name plus `@` takes its place."""
        found = {}
        for each in self.effects:
            if (party := str(each.facts.get("party", ""))) and not self.steps.get(each.step, "").startswith("purchase"):
                both = re.fullmatch(r"(?:(.*) \()?([^\s()]+@[^\s()]+)\)?", party)
                found[each.step] = (both[2].lower(), both[1] or "") if both else (f"{party.lower()}@", party)
        return found

    @cached_property
    def directions(self) -> set[str]:
        return {each.direction for each in self.effects if each.kind == "money" and moves(each)}

    @cached_property
    def resources(self) -> list[Resource]:
        held = (each for each in self.effects if each.kind == "resource")
        return [each for each in held if each.type.partition(".")[0] not in ("mail", "calendar", "stripe", "purchase")]

    @cached_property
    def currencies(self) -> set[str]:
        return {each.amount.currency for each in self.effects if each.kind == "money"}

    @cached_property
    def has_meetings(self) -> bool:
        return any(action.startswith("calendar.") for action in self.steps.values())

    @cached_property
    def cancels(self) -> bool:
        """Whether the plan cancels something. If so, "cancel it" agrees with the plan, and does not mean "skip it"."""
        return any(action.endswith(".cancel") for action in self.steps.values())

    @cached_property
    def names(self) -> dict[str, tuple[str, Any]]:
        """A map from each name in the plan to its token class and value. Later entries override earlier ones."""
        found: dict[str, tuple[str, Any]] = {spelt(step): ("STEP", (step,)) for step in self.steps}
        for resource in self.resources:
            tags: Any = resource.facts.get("tags", {})
            for word in spelt(" ".join([own_name(resource), *map(str, tags.values())])).split():
                found |= {word: ("PART", word)} if word[2:] and word.isalpha() else {}
        for noun, kind in self.kinds.items():
            found |= dict.fromkeys((noun, f"{noun}s", f"{noun}es", f"{noun.removesuffix('y')}ies"), ("TYPE", kind))
        titled: dict[str, dict[str, None]] = defaultdict(dict)
        for title, step in self._titles():
            titled[spelt(title)][step] = None
        found |= {title: ("STEP", tuple(steps)) for title, steps in titled.items()}
        found |= {name: ("WHO", tuple(people)) for name, people in self._people().items()}
        folders = sorted({str(each.facts["folder"]) for each in self.mail if "folder" in each.facts})
        for each in filter(re.compile(r"(?i)(^|[/.])drafts?$").search, folders):
            found["drafts"] = "FOLDER", each
        found |= {spelt(each): ("FOLDER", each) for each in folders}
        for resource in self.resources:
            places: Any = resource.facts.get("places", ()) if "terraform.type" in resource.facts else ()
            found |= {spelt(each): ("NAME", each) for each in places if "." in each}  # its addresses and modules
            found |= {word: ("DELETE", word) for word in _REPLACING if "replaced" in resource.facts}
        for resource in self.resources:
            outer: Any = resource.facts.get("within", {})
            own = () if resource.approximate else (resource.id, own_name(resource))
            found |= {spelt(name): ("NAME", name) for name in (*own, outer.get("name", ""))}
        return found

    def _titles(self) -> Iterator[tuple[str, str]]:
        for each in self.effects:
            if each.kind == "message" and not is_incidental(each):
                yield each.subject, each.step
            elif each.kind == "resource" and each.type == "calendar.event":
                yield each.name, each.step

    def _people(self) -> dict[str, dict[str, None]]:
        """Map each word of a name or address to the addresses that it can mean. Part of a domain means the domain."""
        named = dict.fromkeys([*self.known, *self.recipients], "")
        for effect in self.effects:
            named |= {e.address.lower(): e.name for e in getattr(effect, "recipients", ()) if e.name}
            named |= {address: name for address, name in new_guests(effect).items() if name}
        named |= {str(e.facts.get("sender")).lower(): str(e.facts.get("sender_name", "")) for e in self.mail}
        named |= dict(self._customers.values())
        people: dict[str, dict[str, None]] = defaultdict(dict)
        firms: dict[str, dict[str, None]] = defaultdict(dict)
        for address, name in (each for each in named.items() if "@" in each[0]):
            local = spelt(address.rpartition("@")[0].partition("+")[0].replace("_", " "))
            for word in (spelt(name), local, *spelt(name).split(), *re.findall(r"[^\W\d]{2,}", local)):
                people[word][address] = None
        for domain in (*self.own_domains, *(each.rpartition("@")[2] for each in named if "@" in each)):
            for label in domain.split(".")[:-1]:
                for word in (spelt(label), *(part for part in label.split("-") if part[3:])):
                    firms[word][domain] = None
        return people | firms
