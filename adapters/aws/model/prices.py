"""What a resource is billed for each month, in units. `price_list` turns that into dollars for a region."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from foreshow.adapters.aws.model import price_table

_HOURS = 730
_HOURLY = ("address", "balancer", "nat_gateway", "read_unit", "write_unit")

# When RDS Extended Support starts to be billed for a major version. The price doubles two years later.
_POSTGRES = {str(major): date(2013 + major, 3, 1) for major in range(11, 19)}
_EXTENDED_FROM = {
    "postgres": _POSTGRES,
    "aurora-postgresql": _POSTGRES,
    "mysql": {"5.7": date(2024, 3, 1), "8.0": date(2026, 8, 1), "8.4": date(2029, 8, 1)},
    "aurora-mysql": {"5.7": date(2024, 12, 1), "8.0": date(2028, 5, 1)},
}


@dataclass(frozen=True)
class Bill:
    """Units by item, such as 730 of "instance t3.micro". An empty one costs nothing, and is false."""

    units: Mapping[str, Decimal] = field(default_factory=dict)

    def __add__(self, other: "Bill") -> "Bill":
        items = {**self.units, **other.units}
        summed = {item: self.units.get(item, Decimal(0)) + other.units.get(item, Decimal(0)) for item in items}
        return Bill({item: count for item, count in summed.items() if count})

    def __sub__(self, other: "Bill") -> "Bill":
        return self + other * -1

    def __mul__(self, factor: int | Decimal) -> "Bill":
        return Bill({item: count * factor for item, count in self.units.items() if factor})

    def __bool__(self) -> bool:
        return bool(self.units)


def instance(size: str | None) -> Bill:
    return _one(f"instance {size}") * _HOURS


def database(engine: str | None, size: str | None) -> Bill:
    return _one(f"database {engine} {size}") * _HOURS


def extended_support(engine: str | None, version: str | None, size: str | None, today: date) -> Bill:
    """Return RDS Extended Support for one zone, by the vCPU and hour. It is empty for a version in standard support."""
    starts = (
        day for major, day in _EXTENDED_FROM.get(engine or "", {}).items() if f"{version}.".startswith(f"{major}.")
    )
    start = next(starts, None)
    if start is None or today < start:
        return Bill()
    processors = 2 * max(price_table.scale_of(size or "") or Decimal(1), Decimal(1))
    return _one("extended_support") * (2 if today >= start.replace(year=start.year + 2) else 1) * processors * _HOURS


def fargate(cpu_units: int, megabytes: int, is_arm: bool) -> Bill:
    """Return one Linux task that runs all month."""
    kind = "fargate_arm" if is_arm else "fargate"
    return (_one(f"{kind}_cpu") * cpu_units + _one(f"{kind}_memory") * megabytes) * (Decimal(_HOURS) / 1024)


def volume(kind: str, gigabytes: int | None, iops: int | None, throughput: int | None) -> Bill | None:
    stored = storage(kind, gigabytes)
    if stored is None or kind not in ("io1", "io2", "gp3"):
        return stored
    if kind != "gp3":
        return stored + flat("iops") * (iops or 0)
    return (
        stored
        + flat("gp3_iops") * max((iops or 0) - 3000, 0)
        + flat("gp3_throughput") * max((throughput or 0) - 125, 0)
    )


def storage(kind: str | None, gigabytes: int | Decimal | None) -> Bill | None:
    return None if gigabytes is None else _one(str(kind)) * gigabytes


def flat(item: str) -> Bill:
    return _one(item) * (_HOURS if item in _HOURLY else 1)


def _one(item: str) -> Bill:
    return Bill({item: Decimal(1)})
