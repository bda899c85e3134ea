"""What Resource Explorer adds: it holds no configurations, but it tells which unindexed services are in use."""

from collections.abc import Iterable

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.model.source import READS
from foreshow.adapters.aws.references import table
from foreshow.adapters.aws.references.shelf import Shelf


def unindexed_services(shelves: Iterable[Shelf]) -> set[str]:
    """Return the services, by their IAM prefix, that have resources there and that no row or link reads."""
    listed = {each.name for shelf in shelves if shelf.row is table.EXPLORER for each in shelf.all() if each.name}
    if not listed:
        return set()
    reads = {row.service: row.listing.name(row.service)[1] for row in table.ROWS}
    reads |= {service: operation for service, _, operation in (each.partition(":") for each in sorted(READS))}
    return listed - {catalogue.iam_action(*each).partition(":")[0] for each in reads.items()}
