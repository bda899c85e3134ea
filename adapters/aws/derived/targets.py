"""Finding a call's targets, each as an ordinary `Thing`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from foreshow.adapters.aws.channel import AwsError, catalogue
from foreshow.adapters.aws.derived import iam, kinds, probes, tagging, views
from foreshow.adapters.aws.derived.names import Noun, key, words
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.derived.views import Offer, View
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.resource import Kind, Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import Blocked, brief

_GONE = re.compile(r"deleted|terminated|delete.?complete", re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    thing: Thing
    given: Mapping[str, Any]  # the call's names for it and for what holds it, by offer
    view: View | None = None
    probe: Fields | None = None  # with none, no read shows it
    seen: Seen | None = None
    tags_read: Fields | None = None  # the read of its tags, if `probe` does not give them
    holders: Sequence["Target"] = ()

    @property
    def shows_tags(self) -> bool:
        return bool(self.view) and any(map(tagging.is_field, self.view.fields if self.view else ()))


def find(step: Step, some: Sequence[View], given: Mapping[str, Any], with_state: bool = True) -> Target | None:
    """Read the resource that these views show, or return None if it is absent. Raises `AwsError` if that is unknown.

    Without `with_state`, a hand-written kind's own read is enough.
    """
    view, name = some[0], str(given[some[0].own])
    kind, written = kinds.generated(view.service, view.noun), kinds.written(view.service, view.noun)
    step.require_here(written or kind, name)
    names = [*scope(view, given), name]
    thing = _written(step, written, ["/".join(names), name] if not name.startswith("arn:") else [name])
    made = (each for each in step.world.changed(kind).values() if each and each.new)
    thing = thing or next((each for each in made if name in each.names or "/".join(names) == each.id), None)
    if thing and (thing.new or not with_state):
        return Target(thing, given, view, probes.aimed(view, given, step.world.source.account) if with_state else None)
    try:
        view, probe, seen = first_seen(step, some, given)
    except AwsError:
        if not thing:
            raise
        return Target(thing, given)
    if seen is None or _GONE.fullmatch(seen.status):
        return Target(thing, given) if thing else None
    id, called, arn = _identity(step, view, seen, given)
    thing = thing or _written(step, written, [arn, id])
    changed = step.world.changed(written or kind)
    if thing is None and (place := (_region(step, written or kind), id)) in changed and changed[place] is None:
        return None
    target = Target(thing or _thing(step, kind, id, called, arn), given, view, probe, seen)
    return target if thing and thing["Tags"] is not None else _with_tags(step, target, view.service, view.noun)


def by_value(step: Step, service: str, offer: str, given: Mapping[str, Any], nouns: Sequence[Noun]) -> Target | None:
    """Find a resource of any type by its ARN, or by a name that is of one of these nouns."""
    value = str(given[offer])
    for things in step.world.changes.values():
        if made := next((each for each in things.values() if each and each.new and value in each.names), None):
            return Target(made, given)
    if named := iam.named(value, service):
        service, parts = named.service, named.parts
        nouns = [key([*parts, ""][len(parts) - 1]).stem, named.noun]
        own = [*parts.values(), value][max(len(parts) - 1, 0)]
    else:
        parts, own = {}, value
    is_absent = False
    for noun in filter(None, nouns):
        stem = "".join(map(str.title, noun))
        for offer, name in {f"{stem}Name": own, f"{stem}Id": own, **({f"{stem}Arn": value} if named else {})}.items():
            known = dict([*parts.items()][:-1]) | {offer: name}
            some = views.of_resource(service, noun, dict.fromkeys(known, Offer()))
            with suppress(AwsError):
                if some and some[0].own == offer and (found := find(step, some, {**given, **known})):
                    return found
                is_absent = is_absent or bool(some and some[0].own == offer and (name == value or offer in parts))
    if is_absent:
        return None
    noun = named.noun if named else nouns[0] if len(nouns) == 1 else ("resource",)
    return unread(step, service, noun, [*parts.values()] or [value], given, value if named else "")


def unread(step: Step, service: str, noun: Noun, names: list[str], given: Mapping[str, Any], arn: str = "") -> Target:
    """Return a resource that is known only by the call's names for it."""
    kind, id = kinds.generated(service, noun), "/".join(names)
    step.require_here(kind, arn or id)
    if thing := _written(step, kinds.written(service, noun), [id, arn]):
        return Target(thing, given)
    arn = arn or next((each for each in names[-1:] if each.startswith("arn:")), "")
    if (place := (_region(step, kind), id)) in step.world.changed(kind) and not step.world.changed(kind)[place]:
        raise Blocked("not_found", f"There is no {kind.noun} {brief(id, 300)}. An earlier step deletes it.", id)
    return _with_tags(step, Target(_thing(step, kind, id, names[-1].rpartition("/")[2], arn), given), service, noun)


def account(step: Step, service: str, given: Mapping[str, Any]) -> Target:
    """Return the account, as the holder of a service's settings in this region."""
    kind, id = kinds.generated(service, ("account",)), step.world.source.account
    thing = _thing(step, kind, id, id, "")
    return Target(replace(thing, state={"Tags": {}}), given)


def part_of(step: Step, holder: Thing, service: str, noun: Noun, names: list[str]) -> Thing:
    """Return something that a resource has or holds. It counts as having its holder's tags."""
    id, written = "/".join([holder.id, *names]), kinds.written(service, noun)
    if names and (thing := _written(step, written, [id])):
        return thing
    thing = _thing(step, kinds.generated(service, noun), id, "/".join([holder.name, *names]), "")
    return replace(thing, info=thing.info | {"Tags": holder["Tags"]})


def arn_of(step: Step, service: str, noun: Noun, names: list[str]) -> str:
    typed, region = iam.type_named(service, noun), step.world.region
    partition = catalogue.regions()[region]
    return iam.arn_of(typed, partition, region, step.world.source.account, names) if typed and all(names) else ""


def first_seen(step: Step, some: Sequence[View], given: Mapping[str, Any]) -> tuple[View, Fields, Seen | None]:
    """Read by the first view that works. Raises the first one's `AwsError` if none does."""
    errors, absent = list[AwsError](), list[tuple[View, Fields, None]]()
    for view in some[:4]:
        probe = probes.aimed(view, given, step.world.source.account)
        if not absent or absent[0][0].read == view.read:
            try:
                if seen := probes.look(step.world, probe):
                    return view, probe, seen
                absent.append((view, probe, None))
            except AwsError as error:
                errors.append(error)
    if not absent:
        raise errors[0]
    return absent[0]


def scope(view: View, given: Mapping[str, Any]) -> list[str]:
    """Return the names of what holds a resource, which tell it from others of its name."""
    if str(given.get(view.own)).startswith("arn:"):
        return []
    shape = catalogue.operation(*view.read.split(":")).input_shape
    asked = (offer for name, offer in view.asks.items() if name in shape.required_members or not key(name).mark)
    names = (str(given[each]) for each in asked if each != view.own and each in given)
    return [each.rpartition("/")[2] for each in names if not re.fullmatch(r"\d{12}|-", each)]


def id_field(view: View) -> str:
    """Return the field that is a resource's id: of its id and its name, the one that its read takes."""
    texts = [name for name, shape in view.fields.items() if shape.type_name == "string" and key(name).names(view.noun)]
    taken = catalogue.operation(*view.read.split(":")).input_shape
    marks = {key(name).mark for name in (taken.members if taken else ()) if key(name).names(view.noun)}
    usable = [name for name in texts if key(name).mark in ("id", "name")]
    return min(usable, key=lambda e: (key(e).mark not in marks, key(e).mark != "id", -len(key(e).stem)), default="")


def _identity(step: Step, view: View, seen: Seen, given: Mapping[str, Any]) -> tuple[str, str, str]:
    """Return a resource's id, name and ARN."""

    def marked(mark: str) -> str:
        found = (name for name in seen.raw if key(name).mark == mark and key(name).names(view.noun))
        best = max(found, key=lambda name: len(key(name).stem), default="")
        return seen.raw[best] if isinstance(seen.raw.get(best), str) else ""

    asked = str(given[view.own])
    arn = marked("arn") or (asked if asked.startswith("arn:") else "")
    named = iam.named(arn, view.service)
    own = str(seen.raw.get(id_field(view)) or "")
    names = [*scope(view, given), own or asked]
    if named and (not own or (asked.startswith("arn:") and own in [*named.parts.values()][-1:])):
        names = [*named.parts.values()] or names
    id = arn if marked("arn") and not id_field(view) else "/".join(names)  # as a call that creates it can know
    return id, marked("name") or names[-1], arn or arn_of(step, view.service, view.noun, names)


def _written(step: Step, kind: type[Kind] | None, names: Iterable[str]) -> Thing | None:
    if kind is None:
        return None
    for name in dict.fromkeys(filter(None, names)):
        with suppress(AwsError):  # it may not take this form of name. If it is denied, the general read is too
            if step.world.get(kind, name):
                return step.maybe(kind, name)
    return None


def _region(step: Step, kind: type[Kind]) -> str:
    return "" if kind.everywhere else step.world.region


def _thing(step: Step, kind: type[Kind], id: str, name: str, arn: str) -> Thing:
    earlier = step.world.changed(kind).get((_region(step, kind), id))
    return earlier or Thing(kind, id, _region(step, kind), {}, {"Name": name, "Arn": arn})


def _with_tags(step: Step, target: Target, service: str, noun: Noun) -> Target:
    thing, raw = target.thing, target.seen.raw if target.seen else {}
    tags, probe, typed = tagging.among(raw), None, iam.type_named(service, noun)
    has_tag_calls = any("tag" in words(each) for each in catalogue.model(service).operation_names)
    if not tags and not (has_tag_calls and (typed is None or typed.has_tags or "Tags" in target.given)):
        tags = {}
    known = {**target.given, **{name: value for name, value in raw.items() if key(name).mark}}
    is_own = target.shows_tags
    for each in tagging.reads_for(
        service, noun, known, thing.arn, thing.id.rpartition("/")[2] if target.view else thing.id
    ):
        if not (is_own and each["read"] == tagging.EVERY_SERVICE) and not unborn(json.dumps(each)):
            with suppress(AwsError):
                tags, probe = (tags or {}) | tagging.read(step.world, each), each
                break
    tags = {} if tags is None and is_own else tags
    if thing["Tags"] is None and tags is not None:
        is_written = not kinds.is_generated(thing)
        thing = replace(thing, info=thing.info | {"Tags": tags}) if is_written else replace(thing, state={"Tags": tags})
    return replace(target, thing=thing, tags_read=probe)
