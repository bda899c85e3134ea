"""The other direction: what a resource's own configuration names. A guard looks both ways."""

import re
from collections.abc import Iterator

from foreshow.adapters.aws.model.resource import KINDS, Thing, World, present
from foreshow.adapters.aws.references import table
from foreshow.adapters.aws.references.view import view_of

_LABELS = {"kms": "kms.key", "lambda": "lambda.function", "s3": "s3.bucket", "sns": "sns.topic", "sqs": "sqs.queue"}
_NAMED = re.compile(r"'(arn:[^:']+:(kms|lambda|s3|sns|sqs):([\w-]*):(\d*):([^']+))'|KeyID': '(?!arn:)([^']+)'")


def dependencies(world: World, thing: Thing) -> Iterator[Thing]:
    """Yield what a modelled resource names in the settings that only the index reads, such as a bucket's key."""
    view, world = view_of(world.source), world.within(thing.region)
    rows = [row for row in table.ROWS if row.label == thing.kind.label and row.how] if not thing.new else []
    item = thing.info | {"Name": thing.id}
    for row, ask in ((each, detail) for each in rows for detail in each.details if not detail.then):
        if view is None or (params := ask.about(item)) is None:
            continue
        said = view.evidence(":".join(ask.name(row.service)), world.region, f"[{ask.keep}]", **params)
        if said is None:
            world.gaps[row.plural] = ""
        for arn, service, region, account, resource, key in _NAMED.findall(repr(said)):
            if account in ("", world.source.account):
                name = key or (resource.partition("/")[0] if service == "s3" else arn)
                yield from present([world.within(region).look(KINDS[_LABELS[service or "kms"]], name)])
