"""KMS keys and their aliases."""

from typing import Any

from foreshow.adapters.aws import access
from foreshow.adapters.aws.model import policies, prices
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import ApiCall, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Kind, Thing, World
from foreshow.adapters.aws.model.step import Step

kms = Service("kms", "DescribeKey ListAliases ListResourceTags GetKeyPolicy")


class Key(Kind):
    label, noun, in_stack, billed = "kms.key", "key", "AWS::KMS::Key", "by time"
    id_field, binds, minted_at = "KeyId", "KeyState", "KeyMetadata.KeyId"
    status, passing = "KeyState", "Creating Updating"
    parts = {
        "Tags": lambda world, thing: tags_of(world.listed("kms:ListResourceTags", "Tags", KeyId=thing.id)),
        "Policy": lambda world, thing: policies.tidy(
            world.call("kms:GetKeyPolicy", KeyId=thing.id, PolicyName="default").get("Policy")
        ),
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        item = world.call("kms:DescribeKey", KeyId=given).get("KeyMetadata")
        if not item:
            return None
        listed = world.scan(
            f"the aliases of the key {item['KeyId']}", "kms:ListAliases", "Aliases", KeyId=item["KeyId"]
        )
        return cls.of(
            world,
            item
            | {"Aliases": sorted(each["AliasName"] for each in listed if each.get("TargetKeyId") == item["KeyId"])},
        )

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return next(iter(thing["Aliases"] or ()), None)

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [prefix + each for each in thing["Aliases"] or () for prefix in ("", thing.arn.rpartition(":")[0] + ":")]

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill:
        return prices.Bill() if thing["KeyState"] == "PendingDeletion" else prices.flat("key")

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        then = {"Disabled": "DisableKey", "PendingDeletion": "ScheduleKeyDeletion"}.get(thing["KeyState"])
        return [("kms:CreateKey", {}), *([(f"kms:{then}", {"KeyId": thing.id})] if then else [])]

    @classmethod
    def destroy(cls, step: Step, thing: Thing, days: int = 30) -> None:
        step.require_status(thing, "Enabled", "Disabled", "PendingImport", "Unavailable")
        replicated = thing["MultiRegionConfiguration"] or {}
        waits = replicated.get("MultiRegionKeyType") == "PRIMARY" and replicated.get("ReplicaKeys")
        when = f"{days} days after its replicas" if waits else f"in {days} days"
        state = {"KeyState": "PendingReplicaDeletion" if waits else "PendingDeletion"}
        step.delete(
            thing,
            f" for deletion {when}, with all that it encrypts. It stops working at once",
            verb="Schedules",
            lingers=state,
            waiting_days=days,
        )
        _unseen_uses(step, thing)


def require_usable(step: Step, name: str | None) -> None:
    """Refuse a call that encrypts at once with a key that is not enabled.

    AWS's own keys, and other accounts', are not checked.
    """
    if key := _own_key(step, name):
        step.require_status(key, "Enabled", "Updating")


def show_unusable(step: Step, change: Change, name: str) -> None:
    """Show a queue or a topic as broken if its key is unusable.

    AWS accepts any key, and fails only when a message is sent.
    """
    if (key := _own_key(step, name)) and key["KeyState"] not in ("Enabled", "Updating"):
        change.stops(f"it can take no message, as {key} is {key['KeyState']}", verb="Breaks")
    elif key and key["KeySpec"] not in (None, "SYMMETRIC_DEFAULT"):
        change.stops(f"it can take no message, as {key} is not a symmetric encryption key", verb="Breaks")
    elif not key and _is_own(step, name) and not step.world.gaps:
        change.stops(f"it can take no message, as there is no key {name}", verb="Breaks")


def _is_own(step: Step, name: str) -> bool:
    owner = name.split(":")[4:5] if name.startswith("arn:") else []
    return "alias/aws/" not in name and owner in ([], [step.world.source.account])


def _own_key(step: Step, name: str | None) -> Thing | None:
    return step.world.look(Key, name) if name and _is_own(step, name) else None


def _unseen_uses(step: Step, thing: Thing) -> None:
    if step.made_by_the_plan(thing):
        return
    step.unknown_dependents(
        f"what else is encrypted with {thing}",
        "KMS keeps no list. Only the services that Foreshow models were searched.",
    )


def _key(step: Step, *parts: str) -> Thing:
    if "alias/" in step["KeyId"]:
        step.refuse("it takes a key's id or ARN, not an alias. DescribeKey gives them.")
    thing = step.need(Key, step["KeyId"], *parts)
    if thing["KeyManager"] == "AWS":
        step.refuse(f"{thing} is managed by AWS.", thing)
    return thing


@kms.previews("ScheduleKeyDeletion")
def schedule_deletion(step: Step) -> None:
    """The key stops working at once, so all that it encrypts breaks. The wait is 7 to 30 days."""
    thing, days = _key(step), step["PendingWindowInDays"] or 30
    if not 7 <= days <= 30:
        step.refuse("PendingWindowInDays is from 7 to 30.", thing)
    Key.destroy(step, thing, days)
    step.undo("CancelKeyDeletion", KeyId=thing.id)
    if thing["KeyState"] == "Enabled":
        step.undo("EnableKey", KeyId=thing.id)
    step.way_back_note = f"This works for {days} days. After that nothing can decrypt its data."


@kms.previews("CancelKeyDeletion")
def cancel_deletion(step: Step) -> None:
    """Leaves the key disabled. Refused unless its deletion is pending."""
    thing = _key(step)
    step.require_status(thing, "PendingDeletion", "PendingReplicaDeletion")
    step.update(thing, f"Cancels the deletion of {thing}, leaving it disabled.", {"KeyState": "Disabled"})
    step.undo("ScheduleKeyDeletion", KeyId=thing.id)


@kms.previews("DisableKey EnableKey")
def switch(step: Step) -> None:
    """Shows what a disabled key breaks. Refused while its deletion is pending."""
    thing, verb = _key(step), step.operation.removesuffix("Key")
    step.require_status(thing, "Enabled", "Disabled")
    change = step.update(thing, f"{verb}s {thing}.", {"KeyState": f"{verb}d"})
    if (verb, thing["KeyState"]) == ("Disable", "Enabled"):
        change.breaks = "surely"
        _unseen_uses(step, thing)
    step.undo("EnableKey" if verb == "Disable" else "DisableKey", KeyId=thing.id)


@kms.previews(
    "CreateKey",
    plain="Description KeyUsage KeySpec MultiRegion Origin",
    mints="KeyMetadata.KeyId KeyMetadata.Arn",
    also="kms:TagResource",
)
def create_key(step: Step) -> None:
    """Shows the cost, and who its policy lets in."""
    state: dict[str, Any] = {
        "KeyState": "PendingImport" if step["Origin"] == "EXTERNAL" else "Enabled",
        "Tags": step.tags(),
    }
    usual = {"Effect": "Allow", "Principal": {"AWS": step.world.source.account}, "Action": "kms:*", "Resource": "*"}
    policy = step.policy(step["Policy"])
    made = step.create(
        Key,
        step.minted("KeyMetadata.KeyId"),
        state,
        Arn=step.minted("KeyMetadata.Arn"),
        KeySpec=step["KeySpec"],
        Policy=policy or policies.tidy({"Statement": [usual]}),
    )
    access.compare(step, made, [], [policy])
    step.undo("ScheduleKeyDeletion", KeyId=made.thing.id, PendingWindowInDays=7)


@kms.previews("CreateGrant", plain="Constraints GrantTokens Name RetiringPrincipal", mints="GrantId")
def create_grant(step: Step) -> None:
    """Shows who can then use the key. Only AWS's reply is evidence of it."""
    thing, grantee = _key(step), step["GranteePrincipal"] or ""
    step.require_status(thing, "Enabled")
    actions = [f"kms:{each}" for each in step["Operations"]]
    statement = {"Effect": "Allow", "Principal": {"AWS": grantee}, "Action": actions}
    if grantee:
        change = step.touch(thing, f"Adds a grant to {thing}.", {f"Grant to {grantee}": (None, actions)})
        access.compare(step, change, [], [policies.tidy({"Statement": [statement]})])
        step.undo("RevokeGrant", KeyId=thing.id, GrantId=step.minted("GrantId"))


@kms.previews("RevokeGrant")
def revoke_grant(step: Step) -> None:
    """Shows what the key encrypts, since a service often reaches it through a grant."""
    thing, step.twin_errs = _key(step), True  # its keys have no grants
    grant = {"Grant": (step["GrantId"], None)}
    step.touch(thing, f"Revokes the grant {step['GrantId']} on {thing}.", grant).breaks = "maybe"
    step.way_back_note = "Whoever held the grant has to ask for a new one."


@kms.previews("PutKeyPolicy")
def put_policy(step: Step) -> None:
    """Shows who gains and loses the key. A policy that locks the caller out is refused, unless that is bypassed."""
    thing = _key(step, "Policy")
    if step["PolicyName"] not in (None, "default"):
        step.refuse("a key's only PolicyName is `default`.", thing)
    policy, action = step.policy(step["Policy"]), "kms:PutKeyPolicy"
    old, new = policies.of_key(thing["Policy"]), policies.of_key(policy)
    locks = policies.denies(new, step.caller, action, thing.arn) or not policies.admits(new, step.caller, action)
    if not step["BypassPolicyLockoutSafetyCheck"] and locks:
        step.refuse(f"under that policy the caller could not change the policy of {thing} again.", thing)
    change = step.update(thing, f"Replaces the policy of {thing}.", {"Policy": policy})
    change.breaks = "maybe" if access.compare(step, change, [old], [new]) else "nothing"
    step.undo(step.operation, KeyId=thing.id, PolicyName="default", Policy=thing["Policy"])
