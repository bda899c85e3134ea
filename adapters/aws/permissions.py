"""Least-privilege IAM policies, from what the previewers read and call."""

from collections.abc import Iterator, Sequence
from typing import Any

from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam, machines, recipes, tagging, views
from foreshow.adapters.aws.derived.names import core

# What a service does with a customer's KMS key in the caller's name, by the operations that can lead to it.
_KEY_USES = {
    "dynamodb": ("CreateTable RestoreTableFromBackup UpdateTable", "CreateGrant Decrypt DescribeKey"),
    "ec2": (
        "AttachVolume CreateVolume RunInstances StartInstances",
        "CreateGrant Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo",
    ),
    "lambda": (
        "CreateFunction UpdateFunctionCode UpdateFunctionConfiguration",
        "CreateGrant Decrypt DescribeKey Encrypt",
    ),
    "rds": (
        "CreateDBCluster CreateDBInstance RestoreDBClusterFromSnapshot RestoreDBInstanceFromDBSnapshot",
        "CreateGrant DescribeKey",
    ),
    "s3": ("CopyObject PutObject", "Decrypt GenerateDataKey"),
    "secretsmanager": ("CreateSecret PutSecretValue", "Decrypt GenerateDataKey"),
}


def for_previews(derived: Sequence[str] = ()) -> dict[str, Any]:
    """Return the IAM policy that previews need, with the derived previews of the given services or operations.

    It covers every service, since a call's dependents can be in any. It cannot read an object, an item or a secret.
    """
    reads = services.READS - {"s3:HeadObject"}  # only emulators are asked that
    own = {catalogue.iam_action(*name.split(":")) for name in reads}
    more = {_action(read) for given in derived for name in _writes(given) for read in _derived_reads(name)}
    more -= {*own, "s3:GetObject", "s3:GetObjectAttributes", "dynamodb:GetItem"}
    return _policy(_statement("ForeshowPreview", own), *[_statement("ForeshowDerivedPreview", more)] * bool(more))


def for_executing(only: Sequence[str]) -> dict[str, Any]:
    """Return the IAM policy that approved calls need.

    `only` holds services, or operations such as `s3:DeleteBucket`. A service stands for its operations that have a
    previewer, and raises ValueError if it has none.
    """
    previewers = [] if only else list(services.PREVIEWERS.values())
    derived: set[str] = set()
    for given in only:
        service, _, operation = given.partition(":")
        service = catalogue.service_named(service)
        name = f"{service}:{operation and catalogue.operation_named(service, operation)}"
        chosen = [
            previewer
            for previewer in services.PREVIEWERS.values()
            if name in (previewer.name, previewer.name.partition(":")[0] + ":")
        ]
        if not (chosen or operation):
            raise ValueError(f"{service} has only derived previews. Name each operation, as in {service}:Operation.")
        derived |= set() if chosen else set(_writes(given))
        previewers += chosen
    actions = {
        action
        for previewer in previewers
        for action in (catalogue.iam_action(*previewer.name.split(":")), *previewer.also)
    } | set(map(_action, derived))
    return _policy(_statement("ForeshowExecute", actions), *_for_keys({previewer.name for previewer in previewers}))


def _writes(given: str) -> list[str]:
    """Return the write operations that a service's or an operation's name stands for. Raises ValueError."""
    service, _, operation = given.partition(":")
    service = catalogue.service_named(service)
    names = [catalogue.operation_named(service, operation)] if operation else catalogue.model(service).operation_names
    if found := [f"{service}:{each}" for each in names if not catalogue.only_reads(service, each)]:
        return found
    raise ValueError(f"{given} only reads. Name the operations that agents will propose.")


def _derived_reads(name: str) -> set[str]:
    service, operation = name.split(":")
    recipe = recipes.for_call(service, operation)
    every = views.reads(service)
    found = {each.read for some in (recipe.resource, recipe.setting, *recipe.others) for each in some}
    found |= {read for read, noun in every.items() if {"tag", "tagging"} & {*noun}} | {tagging.EVERY_SERVICE}
    if recipe.is_of_any_type:
        found |= {read for read, noun in every.items() if iam.type_named(service, core(noun))}
    return found | {*machines.READS} if service == "ssm" else found


def _action(name: str) -> str:
    service, operation = name.split(":")
    if service.startswith("apigateway"):  # IAM knows their operations only by HTTP's verbs
        return f"apigateway:{catalogue.operation(service, operation).http['method']}"
    return catalogue.iam_action(service, operation)


def _for_keys(chosen: set[str]) -> Iterator[dict[str, Any]]:
    """Yield statements that allow KMS keys to be used only through a service, so that the login cannot decrypt anything
    itself.
    """
    for service, (operations, uses) in _KEY_USES.items():
        if chosen & {f"{service}:{each}" for each in operations.split()}:
            statement = _statement(f"ForeshowKeysVia{service.capitalize()}", {f"kms:{each}" for each in uses.split()})
            yield statement | {"Condition": {"StringLike": {"kms:ViaService": f"{service}.*.amazonaws.com"}}}


def _statement(name: str, actions: set[str]) -> dict[str, Any]:
    return {"Sid": name, "Effect": "Allow", "Action": sorted(actions), "Resource": "*"}


def _policy(*statements: dict[str, Any]) -> dict[str, Any]:
    return {"Version": "2012-10-17", "Statement": [*statements]}
