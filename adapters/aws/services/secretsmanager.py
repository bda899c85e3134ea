"""Secrets. No value is ever read."""

from foreshow.adapters.aws import access
from foreshow.adapters.aws.model import policies, prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.iam.new_keys import is_a_key, show_who_gets_it
from foreshow.adapters.aws.services.kms import require_usable

secrets = Service("secretsmanager", "ListSecrets DescribeSecret GetResourcePolicy")


class Secret(Kind):
    label, noun, in_stack, billed = "secretsmanager.secret", "secret", "AWS::SecretsManager::Secret", "by time"
    listing, id_field, arn_field = ("secretsmanager:ListSecrets", "SecretList"), "Name", "ARN"
    in_stack_as = arn_field
    parts = {
        "Policy": lambda world, thing: policies.tidy(
            world.call("secretsmanager:GetResourcePolicy", SecretId=thing.id).get("ResourcePolicy")
        )
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("secretsmanager:DescribeSecret", SecretId=given)
        return cls.parse(world, said) if said else None

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        stages = item.get("VersionIdsToStages") or item.get("SecretVersionsToStages") or {}
        current = next((version for version, labels in stages.items() if "AWSCURRENT" in labels), None)
        return cls.of(
            world,
            item | {"Current": current},
            Tags=tags_of(item.get("Tags")),
            PendingDeletion=bool(item.get("DeletedDate")),
        )

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing.arn.rpartition("-")[0]]  # its ARN works without the random ending

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill:
        return prices.Bill() if thing["PendingDeletion"] else prices.flat("secret")

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        pending = [("secretsmanager:DeleteSecret", {"SecretId": thing.id})] if thing["PendingDeletion"] else []
        return [("secretsmanager:CreateSecret", {"Name": thing.id, "SecretString": "twin"}), *pending]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing.arn: "ARN"}

    @classmethod
    def destroy(cls, step: Step, thing: Thing, days: int | None = None) -> None:
        replicas = [
            each["Region"]
            for each in thing["ReplicationStatus"] or ()
            if thing["PrimaryRegion"] in (None, thing.region)
        ]
        step.refuse_while(thing, "has replicas in", replicas, "Remove those first.")
        if thing["OwningService"] == "rds":
            step.refuse(f"{thing} is managed by RDS.", thing)
        if days:
            step.delete(
                thing,
                f" for deletion in {days} days. It cannot be read from then on",
                "compensable",
                verb="Schedules",
                lingers={"PendingDeletion": True},
                waiting_days=days,
            )
        else:
            step.delete(thing, ", with all its versions and no recovery")
        if last := thing["LastAccessedDate"]:
            step.warn("in_use", f"AWS last saw {thing} read on {str(last)[:10]}.", thing)


link(Secret, "is encrypted with", "kms.key", by="KmsKeyId")
link(Secret, "is rotated by", "lambda.function", by="RotationLambdaARN", harm="part")


def _live(step: Step, *parts: str) -> Thing:
    thing = step.need(Secret, step["SecretId"], *parts)
    if thing["PendingDeletion"]:
        step.refuse(f"{thing} is scheduled for deletion. Restore it first.", thing)
    return thing


@secrets.previews("DeleteSecret")
def delete_secret(step: Step) -> None:
    """It cannot be read from then on, and can be restored for 7 to 30 days unless it is forced or is a replica.
    Refused with replicas."""
    force, days = step["ForceDeleteWithoutRecovery"], step["RecoveryWindowInDays"]
    if (force and days is not None) or not 7 <= (30 if days is None else days) <= 30:
        step.refuse("it takes a RecoveryWindowInDays from 7 to 30, or ForceDeleteWithoutRecovery, and not both.")
    if force and not step.maybe(Secret, step["SecretId"]):
        step.twin_errs = True
        return step.nothing(Secret, step["SecretId"], f"there is no secret {step['SecretId']}")
    thing = step.need(Secret, step["SecretId"]) if force else _live(step)
    if thing["PrimaryRegion"] not in (None, thing.region):
        step.delete(thing, f", a replica of the one in {thing['PrimaryRegion']}, at once and with no recovery")
        step.way_back_note = f"Replicate it again from {thing['PrimaryRegion']}."
        step.twin_errs = True  # the copy is no replica
        return None
    Secret.destroy(step, thing, None if force else days or 30)
    step.way_back_note = "Its value is not kept." if force else f"This works for {days or 30} days."
    return None if force else step.undo("RestoreSecret", SecretId=thing.id)


@secrets.previews("RestoreSecret")
def restore_secret(step: Step) -> None:
    """Cancels a pending deletion."""
    thing = step.need(Secret, step["SecretId"])
    step.update(thing, f"Restores {thing}.", {"PendingDeletion": False})
    step.undo("DeleteSecret", SecretId=thing.id)


@secrets.previews(
    "CreateSecret",
    plain="Description SecretString SecretBinary",
    mints="ARN VersionId",
    also="secretsmanager:TagResource secretsmanager:ReplicateSecretToRegions",
)
def create_secret(step: Step) -> None:
    """Its value stays out of the plan and the receipt. Refused for a name that is taken, also by a pending deletion,
    and under a key that is not enabled."""
    name = step.give("Name", step["Name"])
    step.vacant(Secret, name)
    info = step.given("KmsKeyId") | {"ARN": step.minted("ARN")}
    if step.given("SecretString SecretBinary"):
        require_usable(step, step["KmsKeyId"])
        info["Current"] = step.minted("VersionId")
    show_who_gets_it(step, step.create(Secret, name, {"PendingDeletion": False, "Tags": step.tags()}, **info), None)
    step.undo("DeleteSecret", SecretId=name, ForceDeleteWithoutRecovery=True)


@secrets.previews("PutSecretValue", plain="SecretString SecretBinary", mints="VersionId")
def put_value(step: Step) -> None:
    """Shows what reads it. The old value stays as the previous version. Refused if its key is not enabled."""
    thing = _live(step, "Policy") if is_a_key(step["SecretString"]) else _live(step)
    require_usable(step, thing["KmsKeyId"])
    step.unseen -= {"SecretString", "SecretBinary"}
    _make_current(step, thing, step.minted("VersionId"), f"Overwrites the value of {thing}.")
    show_who_gets_it(step, step.changes[0], thing["Policy"])


@secrets.previews("UpdateSecretVersionStage")
def choose_version(step: Step) -> None:
    """Makes another version the current one, and shows what reads it. Other labels have no preview."""
    version = step["MoveToVersionId"]
    if step["VersionStage"] == "AWSCURRENT" and version:
        thing, step.twin_errs = _live(step), True  # the copy has one version
        if step["RemoveFromVersionId"] != thing["Current"]:
            step.refuse(f"RemoveFromVersionId has to be the current version of {thing}, {thing['Current']}.", thing)
        _make_current(step, thing, version, f"Makes version {version} the value of {thing}.")


def _make_current(step: Step, thing: Thing, version: str, summary: str) -> None:
    step.rely_unless_changed(thing, "current version", thing["Current"])
    step.touch(thing, summary, {"Current version": (thing["Current"], version)}).breaks = "maybe"
    step.world.note(thing, Current=version)
    if thing["Current"]:
        moved = {"MoveToVersionId": thing["Current"], "RemoveFromVersionId": version}
        step.undo("UpdateSecretVersionStage", SecretId=thing.id, VersionStage="AWSCURRENT", **moved)
        step.way_back_note = "The old value stays as the version AWSPREVIOUS, until the next change."


@secrets.previews("PutResourcePolicy DeleteResourcePolicy")
def set_policy(step: Step) -> None:
    """Shows who can read it. A public policy is refused with BlockPublicPolicy."""
    thing, text = _live(step, "Policy"), step["ResourcePolicy"]
    if step["BlockPublicPolicy"] and any(each.public for each in policies.grants(step.policy(text))):
        step.refuse("the policy is public, and BlockPublicPolicy is on.", thing)
    access.set_policy(step, thing, text)
    if thing["Policy"]:
        step.undo("PutResourcePolicy", SecretId=thing.id, ResourcePolicy=thing["Policy"])
    else:
        step.undo("DeleteResourcePolicy", SecretId=thing.id)
