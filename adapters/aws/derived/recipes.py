"""Working out, from the models alone, what an operation acts on and how to read that."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam, replies, verbs, views
from foreshow.adapters.aws.derived.names import Noun, key, same, words
from foreshow.adapters.aws.derived.replies import Path, element, members
from foreshow.adapters.aws.derived.views import Offer, Offers, View

Views = tuple[View, ...]  # the ways to read one thing, the best first


class Batch(NamedTuple):
    offer: str
    names: str  # a JMESPath into the parameters


# Calls whose targets the models do not show: they are a map's keys, lie deep in it, or have a default.
BATCHES = {
    "dynamodb:BatchWriteItem": Batch("TableName", "keys(RequestItems)"),
    "dynamodb:TransactWriteItems": Batch("TableName", "TransactItems[].[Put, Update, Delete][].TableName"),
    "events:PutEvents": Batch("EventBusName", "Entries[].not_null(EventBusName, 'default')"),
}


@dataclass(frozen=True)
class Recipe:
    """What a call acts on, and how to read that."""

    service: str
    operation: str
    says: verbs.Name
    offers: Offers
    places: Mapping[str, Path]  # where each offer is among the parameters
    own: str = ""  # the offer that names the resource. With none, the call is about the account or something new
    resource: Views = ()
    is_whole: bool = False  # the call is about the resource itself, and not about something that it has
    setting: Views = ()  # of what the call is about, where that has a read of its own
    others: tuple[Views, ...] = ()  # what holds the resource, and what else the call names

    @property
    def is_of_any_type(self) -> bool:
        """Whether the resource's type shows only in the value that names it, as for `TagResource`."""
        return bool(self.own) and not (self.resource or self.is_whole) and key(self.own).is_bare

    @property
    def is_asked(self) -> bool:
        """Whether AWS reads the resource by the name that the call gives it. Other names need not be unique."""
        return bool(self.resource) and self.own in self.resource[0].asks.values()

    def takes(self, opened: Iterable[str] = ()) -> list[Noun]:
        """Return the names of the operation's parameters, and of the members of those that are `opened`."""
        top = members(catalogue.operation(self.service, self.operation).input_shape)
        inner = (name for each in opened for name in members(top[each]))
        return [words(name) for name in (*top, *inner) if name not in self.naming]

    @property
    def naming(self) -> set[str]:
        """The offers that say what the call is about, as opposed to what becomes of it."""
        return {self.own, *(name for each in (*self.resource[:1], *self.setting[:1]) for name in each.offers)} - {""}


def for_call(service: str, operation: str, params: Mapping[str, Any] | None = None) -> Recipe:
    """Work out a call's recipe. With no `params`, it is for a call that gives every parameter."""
    says, shape = verbs.parse(operation), catalogue.operation(service, operation).input_shape
    if batch := BATCHES.get(f"{service}:{operation}"):
        name, offers = batch.offer, {batch.offer: Offer()}
        seen = (*views.of_resource(service, key(name).stem, offers),)
        return Recipe(service, operation, says._replace(deed="act"), offers, {name: (name,)}, name, seen)
    if _starts_a_new_one(service, operation, shape):
        says = says._replace(deed="create")
    found = sorted(_offers(shape, params, (), says.deed != "create"), key=lambda each: len(each[1]))
    places = {path[-1]: path for _, path in reversed(found)}
    offers = {path[-1]: offer for offer, path in found if places[path[-1]] == path}
    recipe, typed = Recipe(service, operation, says, offers, places), iam.targets(service, operation)
    whole, holders = _whole(recipe), _holders(recipe, typed)
    holders = [each for each in holders if not whole or each[0].read != whole[0].read]
    if says.verb == "set" and says.holder and holders[1:] and holders[0][0].noun == says.noun:
        # It chooses among such things for what holds them, and changes none of them.
        return replace(recipe, own=holders[1][0].own, resource=holders[1])
    bare, is_making = _of_any_type(offers), says.deed == "create" or (says.verb == "start" and verbs.runs_code(says))
    if whole and _has_own_name(whole[0], typed, holders):
        recipe = replace(recipe, own=whole[0].own, resource=whole, is_whole=True)
    elif not holders and is_making and not (bare and _setting(replace(recipe, own=bare))):
        recipe = replace(recipe, is_whole=True)
    elif bare and (not holders or holders[0][0].own == bare or says.noun == ("tag",)):
        recipe = replace(recipe, own=bare)
    elif holders:
        main = holders[0][0]
        recipe = replace(recipe, own=main.own, resource=holders[0])
        stem = key(main.own).stem
        is_like = key(main.own).is_of(says.noun) or (stem[-1:] == says.noun[-1:] and {*stem} <= {*says.noun})
        is_it = is_like and says.deed in ("create", "put", "delete") and not _setting(recipe)
        recipe = replace(recipe, is_whole=is_it or not says.noun)
    else:
        named = [name for name, each in offers.items() if not each.is_choice and key(name).mark]
        required = [name for name in named if offers[name].is_required]
        own = next((name for name in named if key(name).names(says.noun)), "")
        recipe = replace(recipe, own=own or next(iter(required), ""), is_whole=bool(own))
    used = {name for each in recipe.resource[:1] for name in each.offers}
    is_joining = says.deed in ("link", "unlink", "create", "act")
    others = (e for e in holders if e[0].own in used or (is_joining and offers[e[0].own].is_required))
    return replace(recipe, setting=_setting(recipe), others=(*(e for e in others if e[0].own != recipe.own),))


def values_at(params: Any, path: Path) -> list[Any]:
    """Return the values at a path, through any lists on the way."""
    if isinstance(params, list):
        return [value for each in params for value in values_at(each, path)]
    if not path:
        return [params]
    return values_at(params[path[0]], path[1:]) if isinstance(params, dict) and path[0] in params else []


def _starts_a_new_one(service: str, operation: str, shape: Shape | None) -> bool:
    """Whether a call such as `StartBuild` makes what it starts: only its reply names that."""
    says = verbs.parse(operation)
    is_given = any(key(name).names(says.noun) for name in getattr(shape, "required_members", ()))
    is_made = any(key(name).names(says.noun) for name in replies.names_in(service, operation))
    return says.verb in ("start", "submit") and is_made and not is_given


def _offers(shape: Shape | None, given: Any, path: Path, in_lists: bool) -> Iterator[tuple[Offer, Path]]:
    """Yield the parameters that could name a resource, at the top or one level down."""
    for name, member in members(shape).items():
        kind, is_required = element(member), name in getattr(shape, "required_members", ())
        if (given is not None and not values_at(given, (*path, name))) or member.metadata.get("idempotencyToken"):
            continue
        if kind.type_name in ("string", "integer", "long") and (not path or key(name).mark):
            is_number = kind.type_name != "string" and not (is_required or key(name).mark)
            yield Offer(is_required, is_number or bool(getattr(kind, "enum", None))), (*path, name)
        elif not path:
            yield Offer(False, is_choice=True), (name,)  # it names nothing, but can pick an attribute to read
            for offer, at in _offers(kind, given, (name,), in_lists) if in_lists or kind is member else ():
                yield offer._replace(is_required=is_required and offer.is_required), at


def _whole(recipe: Recipe) -> Views:
    """Return the views of the operation's own noun, if the call or its reply names one."""
    says, offers = recipe.says, recipe.offers
    if says.deed == "create":
        offers = {name: each for name, each in offers.items() if words(name)[0] not in ("source", "parent", "base")}
        given = views.of_resource(recipe.service, says.noun, offers)
        minted = dict.fromkeys(replies.names_in(recipe.service, recipe.operation), Offer())
        made = views.of_resource(recipe.service, says.noun, {**minted, **offers, **minted})
        asked = [name for each in given[:1] for name, offer in each.asks.items() if offer == each.own]
        is_exact = any(key(name).mark == key(given[0].own).mark for name in asked)
        return (*(given if is_exact else made or given),)
    if says.noun == ("tag",) or (says.holder and says.deed != "delete"):
        return ()
    found = views.of_resource(recipe.service, says.noun, offers)
    is_new = found and says.verb == "start" and not offers[found[0].own].is_required and verbs.runs_code(says)
    return () if is_new else (*found,)


def _holders(recipe: Recipe, typed: list[Noun]) -> list[Views]:
    """Return the views of each resource that the call names. The likeliest target is first."""
    noun, offers = recipe.says.noun, recipe.offers
    parts = [noun[:end] for end in range(len(noun) - 1, 0, -1)] + [noun[start:] for start in range(1, len(noun))]
    in_name = _distinct((recipe.says.holder, *parts))
    stems = [key(name).stem for name, each in reversed([*offers.items()]) if not each.is_choice]
    found: dict[str, Views] = {}
    for other in _distinct((*(e for e in in_name if _among(e, typed)), recipe.says.holder, *typed, *in_name, *stems)):
        is_only = len(typed) == 1 and _among(other, typed) and recipe.says.deed not in ("create", "delete")
        is_sure = not _among(noun, typed) and (is_only or (_among(other, in_name) and recipe.says.deed != "create"))
        seen = views.of_resource(recipe.service, other, offers, is_sure, (*noun, *recipe.says.holder))
        if seen and not (same(other, noun) and recipe.says.deed == "create"):
            found.setdefault(seen[0].own, (*(each for each in seen if each.own == seen[0].own),))

    def rank(some: Views) -> tuple[bool, ...]:
        holds_another = any(some[0].own in each[0].offers for each in found.values() if each is not some)
        is_needed = offers[some[0].own].is_required or not any(each.is_required for each in offers.values())
        return not (is_needed or _among(some[0].noun, in_name)), holds_another

    return sorted(found.values(), key=rank)


def _has_own_name(view: View, typed: list[Noun], holders: list[Views]) -> bool:
    """Whether a noun is a resource. A VPC's attribute, for one, has only the VPC's name."""
    is_shared, stem = any(each[0].own == view.own for each in holders), key(view.own).stem
    is_a_sort = len(stem) > 1 and stem == view.noun[1:]  # a managed prefix list is a prefix list, not a part of one
    return _among(view.noun, typed) or not is_shared or is_a_sort or same(stem, view.noun)


def _of_any_type(offers: Offers) -> str:
    bare = (name for name, each in offers.items() if key(name).is_bare and not each.is_choice)
    found = [name for name in bare if key(name).stem or key(name).mark == "arn"]
    return min(found, key=lambda name: key(name).mark != "arn", default="")


def _setting(recipe: Recipe) -> Views:
    """Return the views of what the call is about, other than those of the whole resource."""
    says, service, offers, own = recipe.says, recipe.service, recipe.offers, recipe.own
    holder = recipe.resource[0].noun if recipe.resource else key(own).stem or ("resource",) * bool(own)
    inner = says.noun[len(holder) :] if same(says.noun[: len(holder)], holder) else says.noun
    nouns = (says.phrase, says.noun, (*holder, *says.noun), inner, (*says.noun, *says.holder), ("resource", *says.noun))
    if recipe.is_whole and says.deed in ("create", "delete"):
        return ()
    found = [
        view
        for each in (() if recipe.is_whole else _distinct(nouns))
        for view in views.of_setting(service, each, offers, holder, own)
        if ":List" not in view.read or recipe.operation.endswith("s") or says.noun == ("tag",)
    ]
    # A read that the name does not lead to will do if it gives back one of the parameters, or the holder's status.
    given = {catalogue.fold(name) for name, each in offers.items() if each.is_choice}
    for read, about in views.reads(service).items() if own and not found and says.deed != "delete" else ():
        shown = {*map(catalogue.fold, members(replies.shape_of(read)))}
        is_status = says.deed in ("halt", "resume") and _among(about, [(*holder, "status"), (*holder, "state")])
        if is_status or ({*about} & {*says.noun} and given & shown and not {*about} & {"history", "version"}):
            found += filter(None, [views.setting_view(read, offers, holder, own)])
    # A setting of the account can be a field of another read, as ECR's replication is of `DescribeRegistry`.
    for read in views.reads(service) if not (own or found) and says.deed in ("put", "update") else ():
        if "".join(says.noun) in given & {*map(catalogue.fold, members(replies.shape_of(read)))}:
            found += filter(None, [views.setting_view(read, offers, holder, own)])
    taken = {each.read for each in recipe.resource[:1]}
    return (*{each.read: each for each in found if each.read not in taken}.values(),)


def _among(noun: Noun, nouns: Iterable[Noun]) -> bool:
    return any(same(noun, each) for each in nouns)


def _distinct(nouns: Iterable[Noun]) -> list[Noun]:
    found: dict[str, Noun] = {}
    for each in filter(None, nouns):
        found.setdefault("".join(each), each)
    return [*found.values()]
