"""One call's consequences: its previewer, then what breaks, what it costs, and what could not be found out."""

from dataclasses import dataclass, replace

from foreshow.adapters.aws import services
from foreshow.adapters.aws.derived import unseen
from foreshow.adapters.aws.derived.previewer import Derivation, derive
from foreshow.adapters.aws.model import settings
from foreshow.adapters.aws.model.resource import World
from foreshow.adapters.aws.model.step import Ids, Step
from foreshow.adapters.aws.params import Call, Restoration
from foreshow.adapters.aws.preview import audit, costs, graph, lockout, other_settings, ownership, scope, usage, vaults
from foreshow.adapters.kit import Blocked, Examined, Kind, Unknown, Unreachable

_ANYTHING = unseen.EVERYTHING

_ABOUT_THE_REQUEST = (
    "ExpectedBucketOwner ContentMD5 ChecksumAlgorithm RequestPayer RevisionId HonorCooldown Force SkipOsShutdown "
    "TagSpecifications ConfirmRemoveSelfBucketAccess RoleARN"
).split()


@dataclass(frozen=True)
class Preview:
    step: Step
    before: World
    unknowns: list[Unknown]
    examined: tuple[Examined, ...] = ()
    derivation: Derivation | None = None  # if no previewer covers the call
    obstacle: Blocked | Unreachable | None = None  # why no preview could be derived, though the target is known

    @property
    def modelled(self) -> bool:
        return bool(self.step.changes)

    @property
    def suits_the_twin(self) -> bool:
        return bool(self.derivation.trials) if self.derivation else self.modelled


def preview(call: Call, earlier: World, caller: str, hops: int, ids: Ids) -> Preview:
    """Work out a call's consequences.

    Raises `Blocked` where AWS would refuse, and `Unreachable` if that may be due to a throttled read.
    """
    world = earlier.fork(call.region or earlier.region)
    before = World(earlier.source, world.region, earlier.changes)
    expects = call.expects if isinstance(call, Restoration) else {}
    step = Step(call.name, call.params, world, caller, ids, expects)
    previewer, derivation, obstacle = services.PREVIEWERS.get(call.name), None, None
    try:
        if previewer:
            previewer.apply(step)
    except Blocked as refusal:
        if world.gaps or refusal.code == "unreadable":
            world.source.require_steady()
        raise
    if not step.changes:
        step = Step(call.name, call.params, world := earlier.fork(world.region), caller, ids, expects)
        try:
            derivation = derive(step, call)
        except (Blocked, Unreachable) as error:
            obstacle = error
        if derivation is None:
            unknown = _unknown(f"what {call.name} does", "Foreshow cannot preview this call.", _ANYTHING)
            untouched = Step(call.name, call.params, earlier.fork(world.region), caller, ids, expects)
            audit.warn_if_weakened(untouched, call)
            return Preview(untouched, before, [unknown], obstacle=obstacle)
        step.unseen.clear()
    busy = {change.thing.key for change in step.changes if not change.is_idle}
    step.changes = [change for change in step.changes if not (change.is_idle and change.thing.key in busy)]
    if others := sorted(step.unseen - {*tokens(call), *_ABOUT_THE_REQUEST}):
        other_settings.allow_for(step, call, others)
    unread = sorted(step.unseen - {*(previewer.plain if previewer else ()), *tokens(call), "ExpectedBucketOwner"})
    derived = derivation.unknowns if derivation else other_settings.derive(step, call, unread)
    audit.warn_if_weakened(step, call)
    found = concluded(step, before, hops, derivation)
    return replace(found, unknowns=[*found.unknowns, *derived])


def concluded(step: Step, before: World, hops: int, derivation: Derivation | None = None) -> Preview:
    """Add what follows from a step's changes: what breaks, what it costs, and what could not be found out."""
    world = step.world
    lockout.allow_for_lockout(step)
    ownership.name_owners(step)
    vaults.count_backups(step)
    for change in step.changes:
        if not derivation:
            settings.show_steep_cuts(change)
        if not step.way_back:
            change.make_irreversible()
        costs.add_cost(change, world)
    walk = graph.add_breakage(step.changes, before, hops)
    usage.add_warnings(step, before)
    unknowns = [_unknown(about, why, _ANYTHING[1:]) for about, why in sorted(world.gaps.items())]
    unknowns += [
        _unknown(about, why, ("breakage",))
        for about, why in sorted((before.gaps | walk.gaps | step.blind_spots).items())
        if about not in world.gaps
    ]
    hidden = (each.about for each in unknowns if each.about not in walk.gaps and each.about not in step.blind_spots)
    record = scope.examined(step.changes, walk.searches, [*hidden, *walk.unsearched, *step.unsearched])
    return Preview(step, before, unknowns, (record,), derivation)


def tokens(call: Call) -> list[str]:
    """Return the parameters by which AWS recognises a repeated call. botocore does not mark them all."""
    members = call.shape.members if call.shape else {}
    usual = ("ClientToken", "clientToken", "ClientRequestToken")
    return [name for name, shape in members.items() if shape.metadata.get("idempotencyToken") or name in usual]


def _unknown(about: str, because: str, may_hide: tuple[Kind, ...]) -> Unknown:
    return Unknown(summary=f"Not known: {about}. {because}", about=about, because=because, may_hide=may_hide)
