"""SSH key pairs. AWS holds only the public half."""

from foreshow.adapters.aws.model.fields import ApiCall
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.ec2.kinds.base import Ec2Kind, tagged, tags_for, where
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.kit import listing

ec2 = Service("ec2", "DescribeKeyPairs")


class KeyPair(Ec2Kind):
    label, noun, in_stack, prefix = "ec2.key_pair", "key pair", "AWS::EC2::KeyPair", "key"
    listing, id_field, binds = ("ec2:DescribeKeyPairs", "KeyPairs"), "KeyName", "KeyFingerprint"
    has_other_names, shows_id = True, False

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        return next((each for each in cls.search(world, IncludePublicKey=True) if given in each.names), None)

    @classmethod
    def name(cls, thing: Thing) -> str:
        return thing.id

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing["KeyPairId"]]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        made = {"KeyName": thing.id, "PublicKeyMaterial": thing["PublicKey"]} | tagged(thing, "key-pair")
        return [("ec2:ImportKeyPair", made)] if thing["PublicKey"] else []

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return [("ec2:CreateKeyPair", {"KeyName": thing.id})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing["KeyPairId"]: "KeyPairId"}


@ec2.previews("DeleteKeyPair")
def delete_key_pair(step: Step) -> None:
    """Shows what launches instances with it. It stays on the instances that have it, so it takes no access away."""
    name = step.one_of("KeyName", "KeyPairId")
    if not (thing := step.maybe(KeyPair, name)):
        return step.nothing(KeyPair, name, f"there is no key pair {name}")
    step.delete(thing, undoable="compensable")
    if holding := step.world.find(Instance, lambda each: each["KeyName"] == thing.id, **where(key_name=thing.id)):
        step.warn("left_behind", f"The key still signs in to {listing([*map(str, holding)], 5)}.", *holding)
    return step.undo_by_recreating(thing)


@ec2.previews("ImportKeyPair", plain="PublicKeyMaterial", mints="KeyPairId", also="ec2:CreateTags")
def import_key_pair(step: Step) -> None:
    """Refused for a name that is taken."""
    name = step.give("KeyName", step["KeyName"])
    step.vacant(KeyPair, name)
    step.create(KeyPair, name, {"Tags": tags_for(step, "key-pair")}, KeyPairId=step.minted("KeyPairId"))
    step.undo("DeleteKeyPair", KeyName=name)
