"""Least-privilege IAM policies, from what the rules read and call."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.aws import services
from foreshow.adapters.kit.aws import catalogue
from foreshow.contracts.errors import choices


def for_previews() -> dict[str, Any]:
    """Any call's dependents can be in any service. It holds no action that reads an object, an item or a secret."""
    reads = services.READS - {"s3:HeadObject"}  # only emulators are asked that
    return _policy("ForeshowPreview", {catalogue.iam_action(*name.split(":")) for name in reads})


def for_executing(only: Sequence[str]) -> dict[str, Any]:
    """`only` holds services, or operations such as `s3:DeleteBucket`. Raises ValueError for one that has no rule."""
    rules = [] if only else list(services.RULES.values())
    for given in only:
        service, _, operation = given.partition(":")
        service = catalogue.service_named(service)
        name = f"{service}:{operation and catalogue.operation_named(service, operation)}"
        chosen = [rule for rule in services.RULES.values() if name in (rule.name, rule.name.partition(":")[0] + ":")]
        if not chosen:
            raise ValueError(f"Foreshow has no rule for {given}. {choices(given, services.RULES)}")
        rules += chosen
    actions = {action for rule in rules for action in (catalogue.iam_action(*rule.name.split(":")), *rule.also)}
    return _policy("ForeshowExecute", actions)


def _policy(name: str, actions: set[str]) -> dict[str, Any]:
    statement = {"Sid": name, "Effect": "Allow", "Action": sorted(actions), "Resource": "*"}
    return {"Version": "2012-10-17", "Statement": [statement]}
