"""The data, backups, dependents, access and cost that go with a Terraform plan's changes to AWS."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.managed import settings
from foreshow.adapters.aws.managed.types import TYPES, deleting
from foreshow.adapters.aws.model.change import Change, facts_of
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World
from foreshow.adapters.aws.model.step import NO_IDS, Step
from foreshow.adapters.aws.preview.consequences import concluded
from foreshow.adapters.aws.preview.nearby import nearby
from foreshow.adapters.aws.services.s3.contents import Bucket, contents
from foreshow.adapters.kit import Blocked, Breakage, Effect, Near, Notice, Resource, counted, listing, size
from foreshow.adapters.terraform import plan
from foreshow.adapters.terraform.cloud import Advice, Known
from foreshow.adapters.terraform.masks import MASK, PENDING
from foreshow.adapters.terraform.settings import AWS

_ORDER = {name: place for place, name in enumerate(TYPES)}


class _Unlisted(Kind):
    """A resource of a type that has no kind here."""

    noun, shows_id, billed = "resource", False, "by time"


_Unlisted.label = "terraform.resource"  # set here, so that it is not registered as a kind that can be read


@dataclass
class Advising:
    world: World
    caller: str
    hops: int
    guard_hops: int | None
    advice: Advice = field(default_factory=Advice)

    def advise(self, changes: Sequence[plan.Change]) -> Advice:
        self._live, self._fates = self.world, dict[tuple[str, str], str]()
        own = sorted((each for each in changes if each.provider == AWS), key=lambda each: _ORDER.get(each.type, -1))
        self.world.source.bulk = len(own) > 10
        self.world.each(self.find, own)  # which fills the cache
        if foreign := [each.address for each in own if not self._is_ours(each)]:
            message = (
                f"The state is of another AWS account than {self.world.source.account}, for {listing(foreign, 5)}."
            )
            self.advice.warnings.append(Notice(code="foreign_state", message=message, about=(*foreign[:100],)))
        for each in own:
            self.advice.known[each.key] = self._known(each)
        if exist := [each.address for each in own if self.advice.known[each.key].exists]:
            message = (
                f"These are to be created, and exist already: {listing(exist, 5)}. The state may be empty or another "
                "project's. Terraform would fail on them, or take them over."
            )
            self.advice.warnings.append(Notice(code="foreign_state", message=message, about=(*exist[:100],)))
        self._allow_for_the_plan()
        self.world.source.require_steady()
        return self.advice

    def find(self, change: plan.Change, values: dict[str, object] | None = None) -> Thing | AwsError | None:
        """Read the resource as it is in AWS now. It is an error if that cannot be told."""
        values = values or {**(change.before or change.after)}
        name = values.get(row.id) if (row := TYPES.get(change.type)) else None
        if not (row and isinstance(name, str) and self._is_ours(change)) or any(e in name for e in (MASK, PENDING)):
            return AwsError("Looking it up", "Unnamed", "Foreshow does not know how")
        try:
            return World(self.world.source, self._region(change)).get(KINDS[row.label], name)
        except AwsError as error:
            return error

    def _known(self, change: plan.Change) -> Known:
        found, row = self.find(change), TYPES.get(change.type)
        thing = found if isinstance(found, Thing) and change.before else None
        known = Known(row.label if row else "", thing.id if thing else "", facts_of(thing) if thing else {})
        if thing:
            self._fates[thing.kind.label, thing.id] = change.verb
        if change.deletes and thing:
            self._delete(change, thing, known)
        if change.creates:
            again = self.find(change, {**change.after})
            known.exists = (
                isinstance(again, Thing) and not (thing and again.key == thing.key) and not again["PendingDeletion"]
            )
        if self.guard_hops is not None and change.before:
            near = (
                nearby([Change(thing, thing, [], None)], self._live.within(thing.region), self.guard_hops)
                if thing
                else None
            )
            self.advice.nearby += near or [Near(type="unknown", id="", name=f"what is near {change.address}", hops=1)]
        if change.changed or (change.verb == "delete" and not known.deletion):
            self._judge_settings(change, thing, known)
        return known

    def _delete(self, change: plan.Change, thing: Thing, known: Known) -> None:
        row, before = TYPES[change.type], World(self.world.source, self._region(change), self.world.changes)
        step = self._step(row.call or "terraform:Delete", change, deleting(row, {**change.before}))
        is_whole = thing.kind not in (KINDS["route53.hosted_zone"], KINDS["autoscaling.group"])  # these hold others
        try:
            if thing.kind is Bucket and change.before.get("force_destroy"):
                _empty(step, thing)
            elif row.call:
                services.PREVIEWERS[row.call].apply(step)
        except Blocked as refusal:
            message = f"Terraform may fail to delete {change.address}, unless the plan removes the cause. {refusal}"
            self.advice.warnings.append(Notice(code="may_be_refused", message=message, about=(change.address,)))
            step, is_whole = self._step("terraform:Delete", change, {}), False
        if not step.changes:
            step.delete(thing)
        seen = concluded(step, before, self.hops)
        self.world = World(self.world.source, self.world.region, step.world.changes)
        main, *rest = (effect for each in step.changes for effect in each.effects)
        if isinstance(main, Resource) and main.change == "delete":
            known.deletion, known.examined = main, {"breakage", "access"} if is_whole else set()
            # Foreshow has no undo for an apply.
            lasting = (
                e.model_copy(update={"reversibility": "irreversible"}) if e.kind == "resource" else e for e in rest
            )
            known.effects += [*lasting, *seen.unknowns]
        self.advice.warnings += step.warnings
        for record in seen.examined:
            self.advice.searched += [each for each in record.searched if each not in self.advice.searched]
            self.advice.not_searched += [each for each in record.not_searched if each not in self.advice.not_searched]

    def _judge_settings(self, change: plan.Change, thing: Thing | None, known: Known) -> None:
        kind = KINDS[known.type] if known.type else _Unlisted
        target = thing if thing and not change.creates else Thing(kind, change.address, self._region(change), {})
        step, own = (
            self._step("terraform:Change", change, {}),
            Change(target if change.verb == "update" else None, target, [], None),
        )
        known.examined -= {"access"}
        if settings.show_access(step, own, change):
            known.examined.add("access")
        if change.verb != "delete" and settings.show_cost(step, own, change):
            known.examined.add("money")
        known.effects += [
            e.model_copy(update={"reversibility": "irreversible"}) if e.kind == "access" else e for e in own.effects
        ]
        self.advice.warnings += step.warnings

    def _allow_for_the_plan(self) -> None:
        """Name each dependent once, and not at all if the plan deletes it too."""
        named = {key for key, verb in self._fates.items() if verb == "delete"}
        for known in self.advice.known.values():
            kept: list[Effect] = []
            for each in known.effects:
                if not isinstance(each, Breakage):
                    kept.append(each)
                elif (key := (each.type, each.id)) not in named:
                    named.add(key)
                    kept.append(_softened(each) if self._fates.get(key) in ("update", "replace") else each)
            known.effects = kept

    def _step(self, name: str, change: plan.Change, params: dict[str, object]) -> Step:
        return Step(name, params, self.world.fork(self._region(change)), self.caller, NO_IDS, {})

    def _region(self, change: plan.Change) -> str:
        values = change.before or change.after
        named = (values.get("region"), "".join(_arn(change)[3:4]))
        return next((e for e in named if e and isinstance(e, str) and e.replace("-", "").isalnum()), self.world.region)

    def _is_ours(self, change: plan.Change) -> bool:
        return "".join(_arn(change)[4:5]) in ("", "aws", self.world.source.account)


def _arn(change: plan.Change) -> list[str]:
    return arn.split(":") if isinstance(arn := change.before.get("arn"), str) else []


def _softened(effect: Breakage) -> Breakage:
    summary = f"{effect.summary} This plan also changes it, which may mend that."
    return effect.model_copy(update={"summary": summary, "facts": effect.facts | {"certain": False}})


def _empty(step: Step, bucket: Thing) -> None:
    """With `force_destroy`, the provider deletes every object and version first."""
    held, is_complete = contents(step.world, bucket, 10 * step.world.source.limit)
    stored = [each.size for each in held if each.size is not None]
    amount = f"{'' if is_complete else 'at least '}{counted(len(stored), 'object')} ({size(sum(stored))})"
    summary = f"Deletes everything in {bucket}, old versions too: {amount}."
    step.delete(bucket).empties(summary, "s3.object", len(stored), sum(stored), "{total} objects")
