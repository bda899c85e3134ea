"""IAM's kinds of resource. The previewers are in the modules beside this one."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any, ClassVar

from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Part, Thing, World, given, present, tag_list

Service(
    "iam",
    "GetUser GetRole GetGroup GetPolicy GetPolicyVersion GetInstanceProfile GetLoginProfile GetUserPolicy "
    "GetRolePolicy "
    "GetGroupPolicy ListAttachedUserPolicies ListAttachedRolePolicies ListAttachedGroupPolicies ListUserPolicies "
    "ListRolePolicies ListGroupPolicies ListGroupsForUser ListAccessKeys ListEntitiesForPolicy ListPolicyVersions "
    "ListInstanceProfilesForRole GetAccessKeyLastUsed",
)

ANY_POLICY = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]})


class IamKind(Kind):
    everywhere, lag = True, timedelta(seconds=20)
    word: ClassVar[str]  # as in `GetRole` and `RoleName`

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call(f"iam:Get{cls.word}", **{f"{cls.word}Name": given.rpartition("/")[2]})
        return cls.parse(world, said[cls.word]) if said else None

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        return []

    @classmethod
    def of(cls, world: World, item: Fields, **state: Any) -> Thing:
        return super().of(world, item, Tags=tags_of(item.get("Tags")), **state)


def _attached(world: World, thing: Thing) -> list[str]:
    word = word_of(thing)
    listed = world.listed(f"iam:ListAttached{word}Policies", "AttachedPolicies", **named(thing))
    return sorted(each["PolicyArn"] for each in listed)


def _inline(world: World, thing: Thing) -> dict[str, str | None]:
    def document(name: str) -> str | None:
        return policies.tidy(
            world.call(f"iam:Get{word_of(thing)}Policy", **named(thing), PolicyName=name).get("PolicyDocument")
        )

    names = world.listed(f"iam:List{word_of(thing)}Policies", "PolicyNames", **named(thing))
    return dict(zip(names, world.each(document, names), strict=True))


def word_of(thing: Thing) -> str:
    assert issubclass(thing.kind, IamKind)
    return thing.kind.word


def named(thing: Thing) -> Fields:
    return {f"{word_of(thing)}Name": thing.id}


class Identity(IamKind):
    parts: ClassVar[dict[str, Part]] = {"Attached": _attached, "Inline": _inline}

    @classmethod
    def of(cls, world: World, item: Fields, **state: Any) -> Thing:
        boundary = item.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
        return super().of(world, item, PermissionsBoundary=boundary, **state)

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("iam.policy", each) for each in thing["Attached"] or ()] + [
            ("iam.group", each) for each in thing["Groups"] or ()
        ]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        word, own = cls.word, named(thing)
        kept = given(thing, "Path AssumeRolePolicyDocument Description MaxSessionDuration PermissionsBoundary")
        return [
            (f"iam:Create{word}", own | kept | (tag_list(thing) if cls is not Group else {})),
            *((f"iam:Attach{word}Policy", own | {"PolicyArn": each}) for each in thing["Attached"] or ()),
            *(
                (f"iam:Put{word}Policy", own | {"PolicyName": name, "PolicyDocument": text})
                for name, text in (thing["Inline"] or {}).items()
            ),
            *(("iam:AddUserToGroup", own | {"GroupName": each}) for each in thing["Groups"] or ()),
        ]


class User(Identity):
    label, noun, word, in_stack, id_field, binds = "iam.user", "user", "User", "AWS::IAM::User", "UserName", "UserId"
    parts = Identity.parts | {
        "Groups": lambda world, thing: sorted(
            each["GroupName"] for each in world.listed("iam:ListGroupsForUser", "Groups", UserName=thing.id)
        ),
        "Password": lambda world, thing: bool(world.call("iam:GetLoginProfile", UserName=thing.id)),
    }

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        login = ("iam:CreateLoginProfile", {"UserName": thing.id, "Password": "twin-password"})
        return cls.recreate(thing) + ([login] if thing["Password"] else [])


class Group(Identity):
    label, noun, word, in_stack, id_field, binds = (
        "iam.group",
        "group",
        "Group",
        "AWS::IAM::Group",
        "GroupName",
        "GroupId",
    )


class Role(Identity):
    label, noun, word, in_stack, id_field, binds = "iam.role", "role", "Role", "AWS::IAM::Role", "RoleName", "RoleId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(world, item, AssumeRolePolicyDocument=policies.tidy(item.get("AssumeRolePolicyDocument")))


class Profile(IamKind):
    label, noun, word, in_stack = (
        "iam.instance_profile",
        "instance profile",
        "InstanceProfile",
        "AWS::IAM::InstanceProfile",
    )
    id_field = "InstanceProfileName"

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        return [
            cls.parse(world, each)
            for each in world.listed("iam:ListInstanceProfilesForRole", "InstanceProfiles", **narrowing)
        ]

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(world, item, Roles=[each["RoleName"] for each in item.get("Roles", ())])

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("iam.role", each) for each in thing["Roles"]]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        added = [("iam:AddRoleToInstanceProfile", named(thing) | {"RoleName": each}) for each in thing["Roles"]]
        return [("iam:CreateInstanceProfile", named(thing) | given(thing, "Path")), *added]


def version_of(world: World, thing: Thing, version: str) -> str | None:
    said = world.call("iam:GetPolicyVersion", PolicyArn=thing.id, VersionId=version)
    return (thing["Added"] or {}).get(version) or policies.tidy(said.get("PolicyVersion", {}).get("Document"))


class Policy(IamKind):
    label, noun, word, in_stack, shows_id = "iam.policy", "policy", "Policy", "AWS::IAM::ManagedPolicy", False
    id_field, binds = "Arn", "DefaultVersionId"
    parts = {
        "Document": lambda world, thing: version_of(world, thing, thing["DefaultVersionId"]),
        "Versions": lambda world, thing: sorted(
            each["VersionId"] for each in world.listed("iam:ListPolicyVersions", "Versions", PolicyArn=thing.id)
        ),
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("iam:GetPolicy", PolicyArn=given)
        return cls.parse(world, said["Policy"]) if said else None

    @classmethod
    def name(cls, thing: Thing) -> str:
        return thing.id.rpartition("/")[2]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        made = {"PolicyName": thing.name, "PolicyDocument": thing["Document"] or ANY_POLICY} | given(
            thing, "Path Description"
        )
        return [("iam:CreatePolicy", made | tag_list(thing))]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        """Return a call that creates the policy with a dummy document, since moto refuses some that AWS accepts."""
        return [("iam:CreatePolicy", {"PolicyName": thing.name, "PolicyDocument": ANY_POLICY})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing.id: "Policy.Arn"}


class AccessKey(IamKind):
    """Its id is `user/key`, since a key is found through its user."""

    label, noun, shows_id, binds = "iam.access_key", "access key", False, "Status"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        return next((each for each in cls.search(world, UserName=given.partition("/")[0]) if each.id == given), None)

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        listed = world.listed("iam:ListAccessKeys", "AccessKeyMetadata", **narrowing)
        return [
            Thing(cls, f"{narrowing['UserName']}/{each['AccessKeyId']}", "", given(each, "Status"), each)
            for each in listed
        ]

    @classmethod
    def name(cls, thing: Thing) -> str:
        return thing.id.partition("/")[2]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return [("iam:CreateAccessKey", {"UserName": thing.id.partition("/")[0]})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing.name: "AccessKey.AccessKeyId"}


def keys_of(world: World, user: Thing) -> list[Thing]:
    return world.find(AccessKey, lambda each: each.id.startswith(f"{user.id}/"), UserName=user.id)


def _having(world: World, kind: type[Kind], listed: list[str], part: str, value: str) -> list[Thing]:
    """List the identities that have a value, from IAM's own reverse look-up, corrected for the earlier steps."""
    names = sorted(
        {*world.capped(f"which {kind.plural()} have {value}", listed), *(name for _, name in world.changed(kind))}
    )
    found = present(world.each(lambda name: world.look(kind, name, part), names))
    return [each for each in found if (value in each[part] if part in each.state else each.id in listed)]


def holders(kind: type[Identity]) -> Callable[[World, Thing], list[Thing]]:
    def find(world: World, policy: Thing) -> list[Thing]:
        listed = world.scan(
            f"who has {policy}", "iam:ListEntitiesForPolicy", f"Policy{kind.word}s", PolicyArn=policy.id
        )
        return _having(world, kind, [each[kind.id_field] for each in listed], "Attached", policy.id)

    return find


def members(world: World, group: Thing) -> list[Thing]:
    listed = world.scan(f"the members of {group}", "iam:GetGroup", "Users", GroupName=group.id)
    return _having(world, User, [each["UserName"] for each in listed], "Groups", group.id)


link(Profile, "holds", "iam.role", by="Roles", narrow=lambda role: {"RoleName": role.id})
link(User, "is a member of", "iam.group", find=members, harm="part")
for _kind in (User, Group, Role):
    link(_kind, "gets permissions from", "iam.policy", find=holders(_kind), harm="part")
