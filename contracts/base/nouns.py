"""Everyday names for types of resource, for totals such as "1 database, 3 backups"."""

import re
from collections import Counter
from collections.abc import Iterable

from foreshow.contracts.base.text import counted

_MOST = 4
# Any other type is called by its last part: `iam.access_key` is an "access key".
_NOUNS = {
    "autoscaling.group": "scaling group",
    "calendar.event": "meeting",
    "dynamodb.backup": "backup",
    "ec2.address": "IP address",
    "ec2.image": "machine image",
    "ec2.vpc": "VPC",
    "events.rule": "event rule",
    "logs.events": "log event",
    "logs.filter": "log filter",
    "mail.message": "mail message",
    "rds.cluster": "database cluster",
    "rds.cluster_snapshot": "backup",
    "rds.instance": "database",
    "rds.snapshot": "backup",
    "route53.record": "DNS record",
    "terraform.outputs": "set of outputs",
    "terraform_data": "terraform_data resource",
    "workspace.tests": "test run",
}


def noun(resource_type: str) -> str:
    return _NOUNS.get(resource_type) or resource_type.rpartition(".")[2].replace("_", " ") or "resource"


def is_backup(resource_type: str) -> bool:
    return noun(resource_type) in ("backup", "snapshot")


def by_name(counts: Iterable[tuple[str, int]]) -> list[str]:
    """Turn counts by type into phrases such as "3 backups". The order is kept, except that backups come last."""
    found = Counter[str]()
    for resource_type, count in sorted(counts, key=lambda each: is_backup(each[0])):
        found[noun(resource_type)] += count
    return [counted(count, name, _plural(name)) for name, count in found.items() if count]


def named(counts: Iterable[tuple[str, int]]) -> str:
    names = by_name(counts)
    return ", ".join(
        names if len(names) <= _MOST else [*names[: _MOST - 1], counted(len(names) - _MOST + 1, "other kind")]
    )


def _plural(name: str) -> str:
    ending = "es" if name.endswith(("s", "x", "ch", "sh")) else "s"
    return re.sub("(?<![aeou])y$", "ie", name) + ending
