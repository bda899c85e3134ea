"""Least-privilege IAM policies, from what the previewers read and call."""

from collections.abc import Iterator, Sequence
from typing import Any

from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.kit import choices

# What a service does with a customer's KMS key in the caller's name, by the operations that can lead to it.
_KEY_USES = {
    "dynamodb": ("CreateTable RestoreTableFromBackup UpdateTable", "CreateGrant Decrypt DescribeKey"),
    "ec2": (
        "AttachVolume CreateVolume RunInstances StartInstances",
        "CreateGrant Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo",
    ),
    "lambda": ("CreateFunction UpdateFunctionConfiguration", "CreateGrant Decrypt DescribeKey Encrypt"),
    "rds": (
        "CreateDBCluster CreateDBInstance RestoreDBClusterFromSnapshot RestoreDBInstanceFromDBSnapshot",
        "CreateGrant DescribeKey",
    ),
    "s3": ("CopyObject PutObject", "Decrypt GenerateDataKey"),
    "secretsmanager": ("CreateSecret PutSecretValue", "Decrypt GenerateDataKey"),
}


def for_previews() -> dict[str, Any]:
    """Return the IAM policy that previews need.

    It covers every service, since a call's dependents can be in any. It cannot read an object, an item or a secret.
    """
    reads = services.READS - {"s3:HeadObject"}  # only emulators are asked that
    return _policy(_statement("ForeshowPreview", {catalogue.iam_action(*name.split(":")) for name in reads}))


def for_executing(only: Sequence[str]) -> dict[str, Any]:
    """Return the IAM policy that approved calls need.

    `only` holds services, or operations such as `s3:DeleteBucket`. Raises ValueError for one that has no previewer.
    """
    previewers = [] if only else list(services.PREVIEWERS.values())
    for given in only:
        service, _, operation = given.partition(":")
        service = catalogue.service_named(service)
        name = f"{service}:{operation and catalogue.operation_named(service, operation)}"
        chosen = [
            previewer
            for previewer in services.PREVIEWERS.values()
            if name in (previewer.name, previewer.name.partition(":")[0] + ":")
        ]
        if not chosen:
            raise ValueError(f"Foreshow cannot preview {given}. {choices(given, services.PREVIEWERS)}")
        previewers += chosen
    actions = {
        action
        for previewer in previewers
        for action in (catalogue.iam_action(*previewer.name.split(":")), *previewer.also)
    }
    return _policy(_statement("ForeshowExecute", actions), *_for_keys({previewer.name for previewer in previewers}))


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
