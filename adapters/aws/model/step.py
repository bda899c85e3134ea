"""What a previewer works with: one call's parameters and the world, and the means to say what the call would do."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, NoReturn

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.change import Change, facts_of
from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of, unborn
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given
from foreshow.adapters.kit import Blocked, Notice, Resource, Reversibility, brief, digest, listing, name_placeholders

_IDLE = {"unchanged": True}
_NEW = "a new value (sealed)"

Unread = Mapping[str, tuple[Any, Any]]  # settings that no read shows, each with its value before and after


class Ids(NamedTuple):
    mint: Callable[[str], str]  # a placeholder for a key of this step's reply
    is_minted: Callable[[str], bool]
    salt: str = ""


# For a pass that only finds out what to read. It has to know a placeholder, or it would stop short of some reads.
NO_IDS = Ids("{{{{minted:{}}}}}".format, unborn)


class Step:
    def __init__(
        self, name: str, params: Fields, world: World, caller: str, ids: Ids, expects: Mapping[str, str]
    ) -> None:
        self.operation = name.partition(":")[2]
        self.world, self.caller = world, caller
        self.expects = expects  # of a call that undoes another: the secret values that it must find in place
        self.changes: list[Change] = []
        self.relies: Fields = {}
        self.read: list[Thing] = []
        self.warnings: list[Notice] = []
        self.blind_spots: dict[str, str] = {}
        self.unsearched: list[str] = []  # what could suffer from this call, beyond its targets' usual users
        self.resolved: Fields = {}  # parameters to send in place of the given ones, so that nothing is left to AWS
        self.yields: Fields = {}
        self.way_back: list[ApiCall] = []
        self.way_back_note = ""
        self.way_back_expects: dict[str, str] = {}
        self.restores_from: Thing | None = None
        self.twin_errs = False  # moto is known to differ from AWS on this call
        self.may_half_fail = False  # AWS can refuse it, having done a part
        self.texts: dict[str, str] = {}  # for the approver to read in full, by title
        self.deploys: Fields = {}  # a change set's template and parameters. They can hold secrets
        self.unseen, self.is_minted = set(params), ids.is_minted
        self._name, self._params, self._ids = name, params, ids

    # The call's parameters. One that no previewer looks at becomes an `unknown` effect.

    def __getitem__(self, name: str) -> Any:
        self.unseen.discard(name)
        return self._params.get(name)

    def given(self, names: str) -> Fields:
        return {name: self[name] for name in names.split() if name in self._params}

    def one_of(self, *names: str) -> Any:
        found = given(self.given(" ".join(names)), " ".join(names))
        if len(found) != 1:
            self.refuse(f"it takes exactly one of {' and '.join(names)}.")
        return next(iter(found.values()))

    def policy(self, text: str | None) -> str | None:
        try:
            return policies.tidy(text, strict=True)
        except ValueError as error:
            self.refuse(f"the policy is malformed: {error}.")

    def tags(self, name: str = "Tags") -> dict[str, str]:
        return tags_of(self[name])

    # The world.

    def maybe(self, kind: type[Kind], name: str, *parts: str) -> Thing | None:
        self.require_here(kind, name)
        try:
            thing = self.world.get(kind, name, *parts)
        except AwsError as error:
            self.cannot_read(f"The {kind.noun} {name}", str(error), name)
        if thing:
            self.read.append(thing)
            self.rely(thing)
        return thing

    def need(self, kind: type[Kind], name: str, *parts: str) -> Thing:
        thing = self.maybe(kind, name, *parts)
        if thing is None:
            where = "" if kind.everywhere else f" in {self.world.region}"
            gone = any(each is None for (_, id), each in self.world.changed(kind).items() if id in name)
            why = "An earlier step deletes it." if gone else "Check the name" + (" and the region." if where else ".")
            raise Blocked("not_found", f"There is no {kind.noun} {brief(name, 300)}{where}. {why}", name)
        return thing

    def made_by_the_plan(self, thing: Thing) -> bool:
        """Whether an earlier step creates the resource.

        Unlike `Thing.new`, it still holds at the recheck. It works only for ids that AWS chooses.
        """
        return thing.new or self._ids.is_minted(thing.id)

    def not_yet_known(self, what: str) -> NoReturn:
        message = f"{what} exist only once an earlier step has run, so this has no preview. Propose it afterwards."
        raise Blocked("bad_reference", message)

    def vacant(self, kind: type[Kind], name: str) -> None:
        if thing := self.maybe(kind, name):
            self.refuse(f"{thing} exists already. Choose another name.", thing)

    def rely(self, thing: Thing) -> None:
        for name, value in thing.state.items():
            self.relies.setdefault(f"{thing.kind.label} {thing.id}.{name}", value)

    def counts_on(self, backups: Iterable[Thing]) -> None:
        """Rely on these backups. The step is void if one is deleted before it runs, but not if one is added."""
        self.relies |= {f"backups left.{each.id}": "there" for each in backups}

    def cannot_read(self, what: str, why: str, about: str | None = None) -> NoReturn:
        remedy = "`foreshow aws policy preview` prints what previews need."
        raise Blocked("unreadable", f"{what} could not be read, so this call has no preview. {why} {remedy}", about)

    def rely_unless_changed(self, thing: Thing, name: str, value: Any) -> None:
        """Rely on a fact, unless an earlier step changes the resource, which makes the fact unpredictable."""
        if (thing.region, thing.id) not in self.world.changed(thing.kind):
            self.relies[f"{thing.kind.label} {thing.id}.{name}"] = value

    def fingerprint(self, secret: object) -> str:
        """Return a salted digest of a secret, to rely on. Nobody outside the daemon can try guesses against it."""
        return digest(json.dumps([self._ids.salt, secret], sort_keys=True).encode())

    def refuse(self, because: str, *in_the_way: Thing) -> NoReturn:
        about = in_the_way[0].id if in_the_way else None
        raise Blocked("would_be_refused", name_placeholders(f"AWS would refuse {self._name}: {because}"), about)

    def refuse_while(self, thing: Thing, relation: str, in_the_way: Sequence[Thing | str], remedy: str) -> None:
        if in_the_way:
            names = listing([str(each) for each in in_the_way], 10)
            things = (each for each in in_the_way if isinstance(each, Thing))
            self.refuse(f"{thing} {relation} {names}. {remedy}", *things, thing)

    def require_status(self, thing: Thing, *statuses: str) -> None:
        if (status := thing[thing.kind.status]) not in statuses:
            self.refuse(f"{thing} is {status}, and has to be {' or '.join(statuses)}.", thing)

    # What the call does. A summary begins with a verb in the present tense: see `wording.past`.

    def create(self, kind: type[Kind], id: str, state: Fields, detail: str = "", **info: Any) -> Change:
        """Record that the call creates a resource.

        `state` is what is promised. `info` is what later steps may assume.
        """
        thing = Thing(kind, id, "" if kind.everywhere else self.world.region, state, info, new=True)
        summary = f"Creates {thing}{detail}.".replace("the new", "a new", 1)
        effect = _resource(
            thing,
            "create",
            summary,
            "compensable",
            f"Creates {{count}} {kind.plural()}{name_placeholders(detail) if unborn(thing.name) else ': {names}'}.",
            after=state,
        )
        return self.add(Change(None, thing, [effect], state))

    def update(
        self,
        thing: Thing,
        summary: str,
        after: Fields,
        undoable: Reversibility = "reversible",
        unread: Unread | None = None,
    ) -> Change:
        """Record that the call changes a resource. `after` is read back. `unread` is what else changes."""
        self.rely(thing)
        if not thing.new and (
            missing := [name for name in after if name in thing.kind.parts and name not in thing.state]
        ):
            self.cannot_read(f"What this replaces on {thing} ({missing[0]})", min(self.world.gaps.values()), thing.id)
        before = {name: thing[name] for name in after}
        old, new = _sides(unread or {})
        effect = _resource(thing, "update", summary, undoable, None, before | old, after | new)
        kept = after.get("Tags", before.get("Tags")) or {}
        if lost := {key: value for key, value in (before.get("Tags") or {}).items() if kept.get(key) != value}:
            effect = effect.model_copy(update={"facts": effect.facts | {"tags_lost": lost}})
        is_same = before == after and set(after) <= {*thing.state, *thing.info}
        if is_same and not unread:
            effect = effect.model_copy(update={"summary": f"Leaves {thing} as it is.", "facts": effect.facts | _IDLE})
        evidence: Literal["reading", "reply"] = "reply" if is_same and unread else "reading"
        return self.add(Change(thing, replace(thing, state=thing.state | after), [effect], after, evidence))

    def adjust(self, thing: Thing, names: str, **naming: Any) -> Change | None:
        """Record an update of the settings that have the same names as these parameters.

        The way back is the same call with the old values, and with `naming` to identify the resource.
        """
        after = self.given(names)
        if not after:
            return None
        if before := {name: thing[name] for name in after if thing[name] is not None}:
            self.undo(self.operation, **naming, **before)
        return self.update(thing, changed(thing, after), after)

    def delete(
        self,
        thing: Thing,
        detail: str = "",
        undoable: Reversibility = "irreversible",
        size: int | None = None,
        verb: str = "Deletes",
        lingers: Fields | None = None,
        **facts: Any,
    ) -> Change:
        """Record that the call deletes a resource.

        `lingers` is the state in which it waits, if AWS deletes it only later.
        """
        self.rely(thing)
        group = f"{verb} {{count}} {thing.kind.plural()}{' ({bytes})' if size else ''}: {{names}}."
        effect = _resource(thing, "delete", f"{verb} {thing}{detail}.", undoable, group, thing.state, lingers)
        effect = effect.model_copy(update={"bytes": size, "facts": effect.facts | facts})
        after = replace(thing, state=thing.state | lingers) if lingers else None
        return self.add(Change(thing, after, [effect], lingers, breaks="surely"))

    def touch(self, thing: Thing, summary: str, unread: Unread, undoable: Reversibility = "reversible") -> Change:
        """Record a change that no read can show, so that only AWS's reply is evidence of it."""
        effect = _resource(thing, "update", summary, undoable, None, *_sides(unread))
        return self.add(Change(thing, thing, [effect], {}, "reply"))

    def overwritten(self, name: str) -> tuple[str, str]:
        """Return the words for a secret value before and after it is overwritten.

        Its undo starts from the words that this ends in.
        """
        return (_NEW, "its earlier value (sealed)") if name in self.expects else ("its present value (sealed)", _NEW)

    def require_unchanged(self, thing: Thing, found: Mapping[str, str]) -> None:
        """Block an undo that would overwrite a secret value that someone has changed since."""
        if differing := sorted(name for name, value in self.expects.items() if found.get(name) != value):
            raise Blocked("changed_since", f"{listing(differing, 5)} of {thing} has been changed since.", thing.id)

    def nothing(self, kind: type[Kind], name: str, because: str) -> None:
        thing = Thing(kind, name, "" if kind.everywhere else self.world.region, {})
        effect = _resource(thing, "update", f"Changes nothing: {because}.", "reversible", None, {}, {})
        self.changes.append(Change(thing, thing, [effect.model_copy(update={"facts": _IDLE})], {}, "reply"))

    def minted(self, path: str) -> str:
        """Return a placeholder for a value of the reply that AWS chooses. The previewer's `mints` must list it."""
        return self.give(path, self._ids.mint(path.replace(".", "_")))

    def give(self, path: str, value: str) -> str:
        """Offer a value of the reply for later steps to refer to."""
        *parents, last = path.split(".")
        node = self.yields
        for part in parents:
            node = node.setdefault(part, {})
        node[last] = value
        return value

    def unknown_dependents(self, about: str, because: str) -> None:
        self.blind_spots[about] = because

    def unchecked(self, doubt: str, error: AwsError, *about: Thing) -> None:
        """Warn that one check of whether AWS will accept the call could not be made."""
        if error.is_transient:
            self.world.gaps["whether AWS will accept the call"] = str(error)
        self.warn("unchecked", f"{doubt} {error}", *about)

    def warn(self, code: str, message: str, *about: Thing) -> None:
        self.warnings.append(Notice(code=code, message=message, about=tuple(thing.id for thing in about)))

    # The way back.

    def undo(self, operation: str, /, **params: Any) -> None:
        name = operation if ":" in operation else f"{self._name.partition(':')[0]}:{operation}"
        self.way_back.append((name, params))

    def undo_by_recreating(self, thing: Thing, note: str = "") -> None:
        calls = thing.kind.recreate(thing)
        if thing.kind.minted_at:
            made = {"from_step": f"step{len(self.way_back) + 1}", "field": thing.kind.minted_at}
            calls = [calls[0], *((name, _replaced(params, thing.id, made)) for name, params in calls[1:])]
            note = f"The new {thing.kind.noun} gets another id. {note}".strip()
        self.way_back += calls
        self.way_back_note = f"{note} Only the settings in these calls return.".strip()

    def add(self, change: Change) -> Change:
        self.changes.append(change)
        self.world.put(change.thing.key, change.after)
        return change

    def require_here(self, kind: type[Kind], name: str) -> None:
        """Block an ARN of another region or account, so that a local resource of the same name is not taken for it."""
        parts = name.split(":")
        if parts[0] != "arn" or len(parts) < 6:
            return
        if parts[3] and parts[3] != self.world.region:
            message = f"That {kind.noun} is in {parts[3]}, but the call goes to {self.world.region}."
            raise Blocked("wrong_region", f"{message} Set the step's `region`.", name)
        if parts[4] not in ("", "aws", self.world.source.account):
            message = f"That {kind.noun} is in AWS account {parts[4]}, but this is {self.world.source.account}."
            raise Blocked("wrong_account", f"{message} Use the account that owns it.", name)


def changed(thing: Thing, after: Fields) -> str:
    """Word a change of plain settings as a summary."""
    differing: Iterable[str] = (
        f"{name} from {_said(thing[name])} to {_said(value)}" for name, value in after.items() if thing[name] != value
    )
    return f"Changes {thing}: {'; '.join(differing) or 'nothing'}."


def _sides(unread: Unread) -> tuple[Fields, Fields]:
    return {name: old for name, (old, _) in unread.items()}, {name: new for name, (_, new) in unread.items()}


def _said(value: Any) -> str:
    if isinstance(value, list):
        return listing([*map(str, value)], 5) or "none"
    return {"None": "none", "True": "on", "False": "off"}.get(str(value)) or brief(str(value), 120)


def _resource(
    thing: Thing,
    change: Literal["create", "update", "delete"],
    summary: str,
    undoable: Reversibility,
    group: str | None,
    before: Fields | None = None,
    after: Fields | None = None,
) -> Resource:
    return Resource(
        summary=summary,
        reversibility=undoable,
        basis="request",
        facts=facts_of(thing),
        group=group,
        change=change,
        type=thing.kind.label,
        id=thing.id,
        name=thing.name,
        before=before,
        after=after,
    )


def _replaced(value: Any, old: str, new: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, old, new) for key, item in value.items()}
    return [_replaced(item, old, new) for item in value] if isinstance(value, list) else new if value == old else value
