"""What lies within some hops of the resources that a call changes, whether or not it would break."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from foreshow.adapters.aws.model.change import Change, facts_of
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.registry import LINKS, Link
from foreshow.adapters.aws.model.resource import KINDS, Thing, World, present
from foreshow.adapters.aws.preview.indexed_tags import tag_facts
from foreshow.adapters.aws.references.outward import dependencies
from foreshow.adapters.aws.references.search import Coverage, dependents
from foreshow.adapters.kit import Near

# These are read by name. A link may give any word of a setting, so only one that looks like a name is tried.
_UNLISTED = {
    "kms.key": re.compile(r"arn:[^:]+:kms:.+|alias/.+|mrk-[0-9a-f]{32}|[0-9a-f-]{36}"),
    "ecs.cluster": re.compile(r"arn:[^:]+:ecs:.+|[\w-]+"),
}
# A plain listing of these would hold everyone's.
_OWN: dict[str, Fields] = {"ec2.snapshot": {"OwnerIds": ["self"]}, "iam.policy": {"Scope": "Local"}}
# The id of each of these begins with the name of what holds it.
_HELD_BY = {
    "ecs.service": "ecs.cluster",
    "iam.access_key": "iam.user",
    "lambda.alias": "lambda.function",
    "lambda.version": "lambda.function",
    "route53.record": "route53.hosted_zone",
    "s3.object": "s3.bucket",
}


def nearby(changes: Sequence[Change], before: World, hops: int) -> list[Near]:
    """List what depends on the changed resources, and what they depend on.

    A path never changes direction, or a whole VPC would be near.
    """
    world = World(before.source, before.region, before.changes)  # with gaps of its own
    start = [change.thing for change in changes]
    found = {thing.key: (thing, 0) for thing in start if not thing.new}
    for step in (_dependents, _dependencies):
        for thing, distance in _walk(world, start, step, hops):
            if thing.key not in found or distance < found[thing.key][1]:
                found[thing.key] = thing, distance

    indexed = tag_facts(world, (thing for thing, distance in found.values() if distance))

    def described(thing: Thing, distance: int) -> Near:
        tagged = world.within(thing.region).look(thing.kind, thing.id) if "Tags" in thing.kind.parts else None
        facts = facts_of(tagged or thing) | indexed.get(thing.key, {})
        return Near(type=thing.kind.label, id=thing.id, name=thing.name, hops=distance, facts=facts)

    near = world.each(lambda each: described(*each), [each for each in found.values() if not unborn(each[0].id)])
    if world.gaps:
        world.source.require_steady()
    return [*near, *(Near(type="unknown", id="", name=about, hops=1) for about in sorted(world.gaps))]


def _walk(
    world: World, frontier: list[Thing], step: Callable[[World, Thing], Iterable[Thing]], hops: int
) -> Iterator[tuple[Thing, int]]:
    seen = {thing.key for thing in frontier}
    for distance in range(1, hops + 1):
        reached = {each.key: each for some in world.each(lambda at: [*step(world, at)], frontier) for each in some}
        frontier = [thing for key, thing in reached.items() if key not in seen]
        seen |= reached.keys()
        yield from ((thing, distance) for thing in frontier)


def _dependents(world: World, thing: Thing) -> Iterator[Thing]:
    for link in LINKS.get(thing.kind.label, ()) if not thing.new else ():
        for found in world.each(partial(_naming, world, link, thing), link.regions(world, thing)):
            yield from found
    coverage = Coverage()
    yield from (each.thing for each in dependents(world, thing, False, coverage))
    world.gaps.update(dict.fromkeys(coverage.unread_models, ""))


def _naming(world: World, link: Link, thing: Thing, region: str) -> list[Thing]:
    return [*link.find(world.within(region), thing)]


def _dependencies(world: World, thing: Thing) -> Iterator[Thing]:
    yield from _parents(world, thing)
    yield from dependencies(world, thing)
    for label, links in LINKS.items():
        for link in (each for each in links if issubclass(each.dependent, thing.kind)):
            yield from _targets(world.within(thing.region), thing, link, label)


def _targets(world: World, thing: Thing, link: Link, label: str) -> list[Thing]:
    """Return the resources that this one depends on by a link."""

    def among(keep: Callable[[Thing], object]) -> list[Thing]:
        return world.find(KINDS[label], keep, **_OWN.get(label, {}))

    if link.names is None:
        return among(lambda target: any(each.key == thing.key for each in link.find(world, target)))
    # A kind of its own reads a setting that the resource's plain kind leaves out.
    own = [thing] if link.dependent is thing.kind else world.find(link.dependent, lambda each: each.id == thing.id)
    names = {name for each in own for name in link.names(each) if name}
    if label in _UNLISTED:
        return present(world.look(KINDS[label], name) for name in sorted(names) if _UNLISTED[label].fullmatch(name))
    return among(lambda target: not names.isdisjoint(target.names)) if names else []


def _parents(world: World, thing: Thing) -> list[Thing]:
    own = world.within(thing.region)
    named = [*thing.kind.parents(thing)]
    if holder := _HELD_BY.get(thing.kind.label):
        named.append((holder, re.split("[/:]", thing.id)[0]))
    if thing.kind.label == "lambda.event_source_mapping":
        source = thing["EventSourceArn"] or ""
        named += [("lambda.function", thing["Function"]), ("sqs.queue", source if ":sqs:" in source else None)]
    return present(own.look(KINDS[label], name) for label, name in named if name and not unborn(name))
