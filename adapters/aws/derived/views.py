"""Finding the read that shows a resource or a setting, given the parameters that name it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import replies
from foreshow.adapters.aws.derived.names import Key, Noun, core, key, same, words
from foreshow.adapters.aws.derived.replies import Path, element, members
from foreshow.adapters.aws.redaction import readable, secrets

ACCOUNT = "(account)"  # stands for the account's id, which a read may require where the write does not

_READ = re.compile(r"(?:Batch|Admin)?(?:Describe|Get|List)(.*)")
_NEVER_SENT = re.compile(r"token|marker|dryrun|decrypt|^(include|new|max|limit)|filter|prefix|^tags?$", re.IGNORECASE)
_JOINTS = (("for",), ("by",), ("of",), ("in",))


class Offer(NamedTuple):
    """A parameter of the write that could name something."""

    is_required: bool = True
    is_choice: bool = False  # it cannot be a name, as its shape lists its values or is not text


Offers = Mapping[str, Offer]


@dataclass(frozen=True)
class View:
    """A read, and how to ask it about one thing and find that in its reply."""

    read: str  # `service:Operation`
    noun: Noun
    asks: Mapping[str, str]  # the offer that fills each of the read's parameters
    fixed: Mapping[str, Any]
    path: Path  # to the thing in the reply
    own: str = ""  # the offer that names the thing itself, and not something that holds it
    match: tuple[str, ...] = ()  # in a list, the fields of which one must hold that name

    @property
    def service(self) -> str:
        return self.read.partition(":")[0]

    @property
    def offers(self) -> list[str]:
        return [each for each in dict.fromkeys((*self.asks.values(), self.own)) if each not in ("", ACCOUNT)]

    @property
    def fields(self) -> dict[str, Shape]:
        return {name: shape for name, (shape, _) in replies.fields(self.read, self.path).items()}


@cache
def reads(service: str) -> dict[str, Noun]:
    """Return a service's reads that change nothing and are not for secrets or files, each with its noun."""
    found = {}
    for name in catalogue.model(service).operation_names:
        model, parts = catalogue.operation(service, name), _READ.fullmatch(name)
        is_plain = parts and model.output_shape and not (model.has_streaming_output or model.has_event_stream_output)
        is_safe = is_plain and catalogue.only_reads(service, name) and not readable.gives_only_secrets(service, name)
        if parts and is_safe:
            found[f"{service}:{name}"] = words(parts[1])
    return found


def of_resource(service: str, noun: Noun, offers: Offers, is_sure: bool = True, context: Noun = ()) -> list[View]:
    """Return the views of the resource that one of the offers names, the best first.

    If `is_sure` that the offers are about this noun, a bare `Name` or `Id` is taken to name it. With a `context`, a
    read of a longer noun will do if it has a word of the context, and takes the very same parameter.
    """
    near = [(read, far) for read, far in _near(service, noun) if far < 2]
    found = [(view, far) for read, far in near for view in _resource_views(read, noun, offers, is_sure)]
    for read, about in reads(service).items() if not found else ():
        if (shared := len({*about} & {*context})) and Key(noun, "").is_of(about) and not {*about} & {"for"}:
            longer = _resource_views(read, about, offers, False)
            found += [(e, -shared) for e in longer if any(key(name) == key(e.own) for name in e.asks)]
    return _ranked(found)


def of_setting(service: str, noun: Noun, offers: Offers, holder: Noun, own: str) -> list[View]:
    """Return the views of a setting, which has no name but that of its holder. `own` is the offer that gives that."""
    found = ((setting_view(read, offers, holder, own), far) for read, far in _near(service, noun))
    return _ranked([(view, far) for view, far in found if view])


def setting_view(read: str, offers: Offers, holder: Noun, own: str) -> View | None:
    about = reads(read.partition(":")[0])[read]
    is_of_holder = holder and same(tuple(each for each in about if each != "v2"), holder)
    if is_of_holder or (bound := _bind(read, offers, holder, own)) is None or (own and own not in bound[0].values()):
        return None
    if own and [*bound[0].values()].count(own) > 1:  # it would take the holder's name for that of a part
        return None
    return View(read, about, *bound, replies.unwrapped(replies.shape_of(read)))


def _near(service: str, noun: Noun) -> Iterator[tuple[str, int]]:
    """Yield each read whose name is about the noun, with how far its words are from the noun's."""
    for read, about in reads(service).items() if noun else ():
        if same(about, noun) or same(about, (*words(service), *noun)):
            yield read, 0
        elif same(core(about), noun) or (same(about[: len(noun)], noun) and about[len(noun) :][:1] in _JOINTS):
            yield read, 1
        elif same(core(about), core(noun)):
            yield read, 2


def _ranked(found: list[tuple[View, int]]) -> list[View]:
    def rank(view: View, distance: int) -> tuple[object, ...]:
        is_scan = bool(view.own) and view.own not in view.asks.values()
        gives_secrets = any(map(secrets.is_secret_name, view.fields))
        is_list = replies.is_listed(view.read, view.path)
        return is_scan, ":List" in view.read, distance, gives_secrets, is_list, -len(view.offers), -len(view.fields)

    return [view for view, _ in sorted(found, key=lambda each: rank(*each))]


def _resource_views(read: str, noun: Noun, offers: Offers, is_sure: bool) -> Iterator[View]:
    def is_own(name: str) -> bool:
        found = key(name)
        is_bare = is_sure and found.mark and not found.stem
        is_named = is_bare or found.is_of(noun) or found.is_of(core(noun))
        return bool(is_named) and not offers[name].is_choice and words(name)[0] != "new"

    own = sorted(filter(is_own, offers), key=lambda e: (not offers[e].is_required, not same(key(e).stem, noun)))
    about = reads(read.partition(":")[0])[read]
    noun = next((about[:end] for end in range(len(about) + 1) if same(about[:end], noun)), noun)  # IAM omits spaces
    for name in own:
        others = {each: offer for each, offer in offers.items() if each == name or each not in own or offer.is_required}
        if (bound := _bind(read, others, noun, name)) is None:
            continue
        found = []
        for path in replies.places(replies.shape_of(read), noun):
            texts = [each for each, (shape, _) in replies.fields(read, path).items() if shape.type_name == "string"]
            naming = [each for each in texts if key(each) == key(name) or key(each).names(noun)]
            match = (*naming,) if replies.is_listed(read, path) else ()
            marks = {key(each).mark for each in (*match, *path[-1:] * (texts == ["Name"]))}  # or a list of plain names
            if name in bound[0].values() or (match and key(name).mark in ("", *marks)):
                found.append(View(read, noun, *bound, path, name, match))
        if found:
            yield from found
            return


def _bind(read: str, offers: Offers, noun: Noun, own: str) -> tuple[dict[str, str], dict[str, Any]] | None:
    """Fill a read's parameters from the offers, or return None if a required one is left."""
    shape = catalogue.operation(*read.split(":")).input_shape
    asks, fixed = dict[str, str](), dict[str, Any]()
    for name, member in sorted(members(shape).items(), key=lambda each: key(each[0]) != key(own)):
        is_required, kind = name in shape.required_members, element(member)
        like = next((each for each in (own, *offers) if each and key(each) == key(name)), "")
        if kind.type_name == "boolean" and name.startswith("Hide"):
            fixed[name] = True
        elif kind.type_name not in ("string", "integer", "long") or (_NEVER_SENT.search(name) and like != own):
            pass
        elif like and (is_required or like == own or _is_scope(read, like, offers[like])):
            asks[name] = like
        elif own and (is_required or own not in asks.values()) and _takes(name, own, noun, is_required):
            asks[name] = own
        elif is_required and key(name).stem[-1:] == ("account",):
            asks[name] = ACCOUNT
        elif (is_required or name == "Attribute") and (choice := _choice(kind, offers)):
            fixed[name] = [choice] if member.type_name == "list" else choice
        if is_required and name not in asks and name not in fixed:
            return None
    return asks, fixed


def _is_scope(read: str, name: str, offer: Offer) -> bool:
    """Whether an optional parameter says where to look. A new value, sent as a filter, would hide the target."""
    is_place = key(name).mark or words(name) in reads(read.partition(":")[0]).values() or name == "Qualifier"
    return (offer.is_required and not {"state", "status"} & {*words(name)}) or bool(is_place and not offer.is_choice)


def _takes(parameter: str, own: str, noun: Noun, is_required: bool) -> bool:
    """Whether a read's parameter takes the same name for a resource as the write's does."""
    wanted, given = key(parameter), key(own)
    is_about = wanted.is_bare or wanted.is_of(noun) or wanted.is_of(core(noun))
    takes_any = not (wanted.mark and given.mark) or "identifier" in (words(parameter)[-1], words(own)[-1])
    return is_about and (wanted.mark == given.mark or (takes_any and (is_required or wanted.mark != "arn")))


def _choice(shape: Shape, offers: Offers) -> str | None:
    """Pick the value for a read such as `DescribeVpcAttribute`, which shows the one setting that it is asked for."""
    listed: list[str] = [each for each in getattr(shape, "enum", ()) if each != "userData"]
    asked = (each for each in listed if any(catalogue.fold(each) == catalogue.fold(name) for name in offers))
    return next(asked, listed[0] if len(listed) == 1 else next((e for e in listed if e.lower() == "self"), None))
