"""On-demand list prices for us-east-1, in dollars. They are used when AWS's Price List gives none."""

from decimal import Decimal

DATED = "February 2026"

# For one hour of the `large` size, on Linux. Within a family, the price goes with the size.
_EC2 = (
    "t2 .0928 t3 .0832 t3a .0752 t4g .0672 m5 .096 m5a .086 m6a .0864 m6i .096 m6g .077 m7i .1008 m7g .0816 "
    "c5 .085 c6a .0765 c6i .085 c6g .068 c7i .08925 c7g .0725 r5 .126 r6i .126 r6g .1008 r7i .1323 r7g .1071"
)
# The same for one zone.
_RDS = {
    "mysql": "t3 .136 t4g .129 m5 .171 m6g .152 m6i .171 r5 .24 r6g .215 r6i .24",
    "postgres": "t3 .145 t4g .129 m5 .178 m6g .159 m6i .178 r5 .25 r6g .225 r6i .25",
    "aurora": "t3 .164 t4g .146 r5 .29 r6g .26 r6i .29",
}
_SIZES = (
    "nano .0625 micro .125 small .25 medium .5 large 1 xlarge 2 2xlarge 4 4xlarge 8 8xlarge 16 12xlarge 24 16xlarge 32"
)
# For one hour. With a GPU, the price does not go with the size.
_GPU = {
    "g4dn": "xlarge .526 2xlarge .752 4xlarge 1.204 8xlarge 2.176 12xlarge 3.912 16xlarge 4.352",
    "g5": "xlarge 1.006 2xlarge 1.212 4xlarge 1.624 8xlarge 2.448 12xlarge 5.672 16xlarge 4.096 24xlarge 8.144 "
    "48xlarge 16.288",
    "g6": "xlarge .8048 2xlarge .9776 4xlarge 1.3232 8xlarge 2.0144 12xlarge 4.6016 16xlarge 3.3968 24xlarge 6.6752 "
    "48xlarge 13.3504",
    "g6e": "xlarge 1.861 2xlarge 2.2421 4xlarge 3.0042 8xlarge 4.5286 12xlarge 10.4926 48xlarge 30.1312",
    "p3": "2xlarge 3.06 8xlarge 12.24 16xlarge 24.48",
    "p4d": "24xlarge 21.9576",
    "p5": "4xlarge 6.88 48xlarge 55.04",
}
_OTHERS = (
    # For one GB and one month.
    "gp3 .08 gp2 .10 io1 .125 io2 .125 st1 .045 sc1 .015 standard .05 snapshot .05 rds .115 dynamodb .25 "
    # For one hour.
    "address .005 balancer .0225 nat_gateway .045 read_unit .00013 write_unit .00065 extended_support .10 "
    "fargate_cpu .04048 fargate_memory .004445 fargate_arm_cpu .03238 fargate_arm_memory .00356 "
    # For one month.
    "key 1 secret .40 zone .50 iops .065 gp3_iops .005 gp3_throughput .04"
)


def rate(item: str) -> Decimal | None:
    """Return the price of one unit of an item of a `Bill`."""
    match item.split():
        case ["instance", size]:
            family, _, scale = size.partition(".")
            return _sized(_EC2, size) or _table(_GPU.get(family, "")).get(scale)
        case ["database", engine, size]:
            table = _RDS.get(engine.partition("-")[0].replace("mariadb", "mysql"), "")
            return _sized(table, size.removeprefix("db."))
    return _table(_OTHERS).get(item)


def scale_of(size: str) -> Decimal | None:
    """Return how many times a `large` machine this size is."""
    return _table(_SIZES).get(size.rpartition(".")[2])


def _sized(prices: str, size: str) -> Decimal | None:
    price, factor = _table(prices).get(size.partition(".")[0]), scale_of(size)
    return price * factor if price and factor else None


def _table(text: str) -> dict[str, Decimal]:
    words = text.split()
    return dict(zip(words[::2], map(Decimal, words[1::2]), strict=True))
