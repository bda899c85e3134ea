"""A region's prices, from AWS's Price List API. Where that gives none, they come from the table."""

import json
import re
import time
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from foreshow.adapters.aws.model import price_table
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.prices import Bill
from foreshow.adapters.kit import Unreachable

_KEPT, _PAUSE = 24 * 3600, 600  # seconds for which a price is kept, and for which a failure stops further reads
_ENGINES = {
    **{"mysql": "MySQL", "mariadb": "MariaDB", "postgres": "PostgreSQL"},
    **{"aurora-mysql": "Aurora MySQL", "aurora-postgresql": "Aurora PostgreSQL"},
}


class _Query(NamedTuple):
    service: str
    filters: dict[str, str]
    usage: str  # a pattern for the product's usage type, without the region's prefix


_QUERIES = {
    **{
        kind: _Query("AmazonEC2", {"productFamily": "Storage", "volumeApiName": kind}, "EBS:VolumeUsage.*")
        for kind in ("gp2", "gp3", "io1", "io2", "st1", "sc1", "standard")
    },
    "iops": _Query("AmazonEC2", {"volumeApiName": "io1"}, "EBS:VolumeP-IOPS.piops"),
    "gp3_iops": _Query("AmazonEC2", {"volumeApiName": "gp3"}, "EBS:VolumeP-IOPS.gp3"),
    "gp3_throughput": _Query("AmazonEC2", {"volumeApiName": "gp3"}, "EBS:VolumeP-Throughput.gp3"),
    "snapshot": _Query("AmazonEC2", {"productFamily": "Storage Snapshot"}, "EBS:SnapshotUsage"),
    "nat_gateway": _Query("AmazonEC2", {"productFamily": "NAT Gateway"}, "NatGateway-Hours"),
    "balancer": _Query("AWSELB", {"productFamily": "Load Balancer-Application"}, "LoadBalancerUsage"),
    "rds": _Query("AmazonRDS", {"volumeType": "General Purpose", "deploymentOption": "Single-AZ"}, "RDS:GP2-Storage"),
    "dynamodb": _Query("AmazonDynamoDB", {"productFamily": "Database Storage"}, "TimedStorage-ByteHrs"),
    "read_unit": _Query("AmazonDynamoDB", {"group": "DDB-ReadUnits"}, "ReadCapacityUnit-Hrs"),
    "write_unit": _Query("AmazonDynamoDB", {"group": "DDB-WriteUnits"}, "WriteCapacityUnit-Hrs"),
    "fargate_cpu": _Query("AmazonECS", {"cputype": "perCPU"}, "Fargate-vCPU-Hours:perCPU"),
    "fargate_arm_cpu": _Query("AmazonECS", {"cputype": "perCPU"}, "Fargate-ARM-vCPU-Hours:perCPU"),
    "fargate_memory": _Query("AmazonECS", {"memorytype": "perGB"}, "Fargate-GB-Hours"),
    "fargate_arm_memory": _Query("AmazonECS", {"memorytype": "perGB"}, "Fargate-ARM-GB-Hours"),
}

Ask = Callable[[Fields], Fields]  # makes one `GetProducts` call


class Price(NamedTuple):
    dollars: Decimal
    source: str
    is_regional: bool  # false if a price that varies by region is that of us-east-1


class PriceList:
    """One account's cache of the Price List. It outlives plans."""

    def __init__(self) -> None:
        self._rates: dict[tuple[str, str], tuple[float, Decimal | None]] = {}
        self._paused_until = 0.0

    def rate(self, ask: Ask, item: str, region: str) -> Decimal | None:
        """Return the price of one unit. An old price is used while the API fails."""
        until, known = self._rates.get((region, item), (0, None))
        if (query := _query(item)) and time.monotonic() >= max(until, self._paused_until):
            try:
                found = {*_rates(query, region, ask)}
            except (Unreachable, ValueError, LookupError, TypeError, ArithmeticError):
                self._paused_until = time.monotonic() + _PAUSE
            else:
                known = found.pop() if len(found) == 1 else None
                self._rates[region, item] = time.monotonic() + _KEPT, known
        return known


def price(bill: Bill, region: str, listed: Callable[[str], Decimal | None]) -> Price | None:
    """Price a bill, or return None if one of its items has no price. `listed` gives an item's rate in the region."""
    live = {item: listed(item) for item in bill.units}
    rates = {item: price_table.rate(item) if rate is None else rate for item, rate in live.items()}
    if None in rates.values():
        return None
    dollars = sum((count * (rates[item] or 0) for item, count in bill.units.items()), Decimal(0))
    varying = [rate for item, rate in live.items() if _query(item)]
    if varying and None not in varying:
        return Price(dollars, f"AWS's Price List for {region}", True)
    return Price(dollars, f"us-east-1 list prices of {price_table.DATED}", not varying or region in ("", "us-east-1"))


def _query(item: str) -> _Query | None:
    match item.split():
        case ["instance", size]:
            plain = {"tenancy": "Shared", "preInstalledSw": "NA", "capacitystatus": "Used", "operatingSystem": "Linux"}
            return _Query("AmazonEC2", plain | {"instanceType": size, "operation": "RunInstances"}, "BoxUsage.*")
        case ["database", engine, size] if engine in _ENGINES:
            filters = {"instanceType": size, "databaseEngine": _ENGINES[engine], "deploymentOption": "Single-AZ"}
            return _Query("AmazonRDS", filters, "InstanceUsage(:.*)?")
    return _QUERIES.get(item)


def _rates(query: _Query, region: str, ask: Ask) -> Iterator[Decimal]:
    """Yield the on-demand rate of each product that fits. Of several tiers it is the highest, since some are free."""
    terms = query.filters | {"regionCode": region}
    filters = [{"Type": "TERM_MATCH", "Field": name, "Value": value} for name, value in terms.items()]
    for text in ask({"ServiceCode": query.service, "Filters": filters, "MaxResults": 100})["PriceList"]:
        listed = json.loads(text)
        if re.fullmatch(rf"(?:[A-Z0-9]+-)?{query.usage}", listed["product"]["attributes"].get("usagetype", "")):
            offers = listed["terms"].get("OnDemand", {}).values()
            tiers = [each for offer in offers for each in offer["priceDimensions"].values()]
            rates = [Decimal(each["pricePerUnit"]["USD"]) / (1024 if "GiBps" in each["unit"] else 1) for each in tiers]
            if highest := max(rates, default=None):
                yield highest
