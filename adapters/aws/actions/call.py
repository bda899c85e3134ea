"""The `aws.call` action."""

import re
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from foreshow.adapters.aws import read_back, secret_text, services
from foreshow.adapters.aws.account import Account
from foreshow.adapters.aws.actions import change_sets, derivation, exclusions, handover, masks
from foreshow.adapters.aws.actions.replies import reply_of, with_answer
from foreshow.adapters.aws.actions.way_back import way_back
from foreshow.adapters.aws.channel import Aws, Identity, values
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.resource import World
from foreshow.adapters.aws.model.source import one_by_one
from foreshow.adapters.aws.model.step import NO_IDS, Ids, Step
from foreshow.adapters.aws.params import Call, Restoration
from foreshow.adapters.aws.preview.consequences import Preview, preview, tokens
from foreshow.adapters.aws.preview.nearby import nearby
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.aws.services.iam import new_keys
from foreshow.adapters.aws.twin.trial import Twin, parents_first
from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Content,
    Effect,
    Near,
    Noise,
    Notice,
    NotModelled,
    Outcome,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Stage,
    Wire,
    Without,
    name_placeholders,
)


@dataclass(frozen=True)
class Snapshot:
    world: World
    identity: Identity
    services: frozenset[str] = frozenset()  # of the whole plan, for the twin to load
    endpoint: str = ""
    seen: Preview | None = None
    twin: Twin | None = None
    is_advised: bool = False
    near: Sequence[Near] = ()
    call: Call | None = None  # what is sent. It is the step's own call, unless that runs as a change set


class Calling(Action[Call, Snapshot]):
    """The `aws.call` action.

    A previewer finds out what to read as it runs. So it runs once in `observe`, which caches its reads, and again
    in `rehearse`, on that cache alone.
    """

    name = "aws.call"
    description = "Make one AWS call that changes something."
    params = Call
    id_params = ("params.*",)
    shows_withheld = True  # to the approver, less its secrets
    declares = change_sets.DECLARED

    def __init__(self, account: Account) -> None:
        self._account, self._settings = account, account.settings
        self._sent: dict[str, float] = {}  # AWS refuses some calls soon after others, and no read shows that
        self._handover = handover.Handover()

    def is_visible(self, given: Mapping[str, Any]) -> bool:
        return change_sets.may_be_needed(given.get("operation"))

    def survey(self, steps: Sequence[Call], wire: Wire) -> Snapshot:
        first = replace(self._first(wire), services=frozenset(call.service for call in steps))
        first.world.source.bulk = len(steps) > 10
        if len(steps) > 1:
            wire.each(lambda call: self._read_for(call, first), steps)
        return first

    def observe(self, params: Call, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = earlier or self._first(wire)
        snapshot.world.source.each = wire.each
        endpoint = self._account.channel(wire).endpoint(params.service, params.region or self._settings.region)
        seen = self._read_for(call := change_sets.in_place_of(params, wire.handles), snapshot)
        near = nearby(seen.step.changes, seen.before, wire.hops) if seen and wire.hops is not None else ()
        return replace(snapshot, endpoint=endpoint, seen=seen, is_advised=False, near=near, call=call)

    def prepare(self, params: Call, snapshot: Snapshot, wire: Wire) -> Snapshot:
        if not change_sets.is_needed(params):
            return snapshot
        change_sets.make(params, params.region or self._settings.region, self._account.channel(wire), wire.handles)
        return self.observe(params, snapshot, wire)

    def release(self, outcome: Outcome, wire: Wire) -> None:
        change_sets.discard(self._account.open(wire), wire.handles)

    def advise(self, params: Call, snapshot: Snapshot, wire: Wire) -> Snapshot:
        if not (snapshot.seen and snapshot.seen.suits_the_twin):
            return snapshot
        parents_first(snapshot.seen)
        topics = {*snapshot.services, params.service} & {name.partition(":")[0] for name in services.PREVIEWERS}
        return replace(
            snapshot,
            is_advised=True,
            twin=snapshot.twin or Twin(wire.isolated("foreshow.adapters.aws.twin.process", topics)),
        )

    def rehearse(self, params: Call, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        snapshot.world.source.each = one_by_one
        if any(not stage.is_minted(each) for each in re.findall(r"\{\{minted:[^}]{0,17}", repr(params.params))):
            raise Blocked("bad_params", "Only Foreshow writes {{minted:...}}. Refer to an earlier step with from_step.")
        new_keys.refuse_elsewhere(params.operation, params.params, stage.is_minted)
        asked, params = params, snapshot.call or params
        caller, hops = snapshot.identity.principal, self._settings.hops
        ids = Ids(lambda key: stage.minted(0, key), stage.is_minted, stage.salt)
        seen = preview(params, snapshot.world, caller, hops, ids)
        step, region = seen.step, seen.step.world.region
        warnings = list(step.warnings)
        exact, token = _exact(params, snapshot.identity.account, stage.seed)
        exact = {name: value for name, value in (exact | step.resolved).items() if value is not None}
        masks.refuse_any(exact, params.shape)
        withheld = secret_text.withheld(params, exact, stage.is_minted)
        sealed = values.sealed(exact, params.shape, stage.salt, stage.is_minted, withheld.__contains__)
        twin = snapshot.twin if seen.suits_the_twin and snapshot.is_advised else None
        memo: Fields = {"may_half_fail": step.may_half_fail}
        if seen.derivation:
            memo["tried"], warning = derivation.finish(params, exact, sealed.body or b"", seen, twin, stage.approved)
            warnings.append(warning)
            twin = twin if "more" in memo["tried"] else None
        elif twin:
            is_allowed = params.name in self._settings.allow_unmodelled
            warnings += twin.try_out(params, exact, sealed.body or b"", seen, is_allowed)
        elif not seen.modelled:
            self._require_allowed(params.name, stage, seen.obstacle)
            message = (
                f"{params.name} was not rehearsed. Judge it by its exact request. Later steps do not allow for it."
            )
            warnings.append(Notice(code="not_modelled", message=message, about=(params.name,)))
        is_a_stack = params.name == "cloudformation:ExecuteChangeSet"
        private = change_sets.for_approver(asked, step.deploys, stage.is_minted) if is_a_stack else withheld
        body = stage.keep(sealed.body, "nobody" if sealed.holds_secrets else "everyone") if sealed.body else None
        effects: list[Effect] = [_readable(effect) for change in step.changes for effect in change.effects]
        return Rehearsed(
            requests=[Aws.request(snapshot.endpoint, params.name, region, sealed.shown, body, token)],
            effects=[*effects, *derivation.as_approved(seen.unknowns, stage.approved)],
            contents=[Content(title=title, body=stage.keep(text.encode())) for title, text in step.texts.items()],
            leaves=replace(snapshot, world=World(step.world.source, snapshot.world.region, step.world.changes)),
            warnings=warnings,
            relies={"account": snapshot.identity.account, **_relied_on(step)},
            yields=step.yields,
            memo=memo | {"checks": secrets.in_policies(read_back.checks(step.changes))},
            operation=asked.name,
            region=region,
            nearby=snapshot.near,
            where={"AWS account": snapshot.identity.account, "Region": region, "Acting as": caller},
            private=secret_text.for_approver(private) if self.shows_withheld else {},
            way_back=way_back(seen, stage),
            examined=seen.examined,
            isolation=twin.isolation if twin else None,
            at_the_end=handover.revision(step),
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        answer = self._account.channel(wire).send(request, self._handover.filled)
        fields: Fields = request.params
        if request.operation in ("sqs:DeleteQueue", "sqs:PurgeQueue"):
            now = time.monotonic()
            what = f"{request.operation} {fields['region']} {fields['params']['QueueUrl'].rpartition('/')[2]}"
            self._sent = {key: then for key, then in self._sent.copy().items() if now - then < 60} | {what: now}
        reply = with_answer(reply_of(answer, derivation.previewer_of(request.operation)), request.operation, answer)
        if request.operation == "iam:CreateAccessKey":
            return reply.model_copy(update={"minted": reply.minted | self._handover.take(answer["AccessKey"])})
        return change_sets.with_stack_id(reply, request)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        world = self._first(wire).world
        if {each.account for each in step.endpoints.values()} != {world.source.account}:
            raise Blocked("wrong_account", f"The credentials now lead to AWS account {world.source.account}.")
        return read_back.observed(step, acts[-1], world.within(str(step.requests[0].params["region"])))

    def narrow(self, params: Call, step: PlannedStep, without: Without) -> Fields | None:
        return exclusions.without(params, step, without.items)

    def noise(self, step: PlannedStep) -> Sequence[Noise]:
        doomed = (e for e in step.effects if e.kind == "resource" and (e.change, e.type) == ("delete", "s3.bucket"))
        return [
            Noise(
                event=f"an object lands in the bucket {each.name} just before it is deleted",
                effect=each.model_copy(
                    update={"change": "create", "id": f"{each.id}/new", "facts": {"within": {"name": each.id}}}
                ),
            )
            for each in doomed
        ]

    def _first(self, wire: Wire) -> Snapshot:
        source, identity = self._account.source(wire)
        source.just_sent = {what for what, then in self._sent.copy().items() if time.monotonic() - then < 60}
        return Snapshot(World(source, self._settings.region), identity)

    def _read_for(self, call: Call, snapshot: Snapshot) -> Preview | None:
        with suppress(Blocked):  # the rehearsal will say it
            return preview(call, snapshot.world, snapshot.identity.principal, self._settings.hops, NO_IDS)
        return None

    def _require_allowed(self, name: str, stage: Stage, obstacle: Exception | None) -> None:
        settings = self._settings
        if name in settings.allow_unmodelled or (name in stage.allowed and settings.approvers_may_allow):
            return
        if obstacle:
            raise obstacle
        problem = f"Foreshow cannot preview {name}{' with these parameters' if name in services.PREVIEWERS else ''}."
        if not settings.approvers_may_allow:
            raise Blocked("not_allowed", f"{problem} Only an operator can allow it, with `allow_unmodelled`.", name)
        remedy = (
            "An approver can allow it for this plan, or an operator for good, with the account's `allow_unmodelled`."
        )
        raise NotModelled(name, f"{problem} {remedy}")


class Restoring(Calling):
    """The action that undoes a call.

    An agent cannot propose it, since `expects` would let it try guesses at a secret.
    """

    name = "aws.restore"
    description = "Put back values that can be secrets."
    params = Restoration
    only_to_undo = True
    shows_withheld = False


def _exact(call: Call, account: str, seed: str) -> tuple[Fields, str | None]:
    """Return the parameters as they will be sent, and their idempotency token.

    The token comes from the seed, since botocore would make up a new one each time.
    """
    exact = {name: str(uuid.UUID(seed[:32], version=4)) for name in tokens(call)} | call.params
    if call.shape and "ExpectedBucketOwner" in call.shape.members:
        exact.setdefault("ExpectedBucketOwner", account)
    return exact, next((exact[name] for name in (*tokens(call), "CallerReference") if name in exact), None)


def _readable(effect: Effect) -> Effect:
    fields = ("facts", "before", "after") if effect.kind == "resource" else ("facts",)
    shown = {name: secrets.in_policies(getattr(effect, name)) for name in fields}
    summary = name_placeholders(effect.summary) if unborn(effect.summary) else effect.summary
    return effect.model_copy(update=shown | {"summary": summary})


def _relied_on(step: Step) -> Fields:
    return {
        name: value if secrets.in_policies(value) == value else step.fingerprint(value)
        for name, value in step.relies.items()
    }
