"""How a change moves the monthly bill."""

from decimal import Decimal

from foreshow.adapters.aws.model.change import Change, facts_of
from foreshow.adapters.aws.model.prices import Bill
from foreshow.adapters.aws.model.resource import World
from foreshow.adapters.kit import Amount, Money, Unknown

_PRICED_BY = frozenset(
    "InstanceType State Size VolumeType Iops Throughput DBInstanceClass AllocatedStorage MultiAZ DBInstanceStatus "
    "Status DesiredCapacity desiredCount BillingMode ProvisionedThroughput".split()
)


def add_cost(change: Change, world: World) -> None:
    if change.priced and not change.effects[0].facts.get("unchanged"):
        _add_own_cost(change, world)
        for what, bill in change.surcharges.items():
            add(change, world, f"{what} of {change.thing}", f"{what} of {{count}} resources", bill, what)


def _add_own_cost(change: Change, world: World) -> None:
    thing, main = change.thing, change.effects[0]
    made_or_gone = not (change.before and change.after)
    if thing.kind.billed == "by use" and made_or_gone:
        change.effects[0] = main.model_copy(update={"facts": main.facts | {"cost": "unpriced: billed by use"}})
    if thing.kind.billed != "by time":
        return
    before, after = (each.kind.monthly(each) if each else Bill() for each in (change.before, change.after))
    if before is not None and after is not None:
        add(change, world, str(thing), "{count} resources", after - before)
    elif made_or_gone or not _PRICED_BY.isdisjoint(change.expected or ()):
        add(change, world, str(thing), "{count} resources", None)


def add(change: Change, world: World, one: str, many: str, bill: Bill | None, part: str = "") -> None:
    thing = change.thing
    price = None if bill is None else world.source.price(bill, thing.region)
    if bill is None or price is None:
        change.effects.append(
            Unknown(
                summary=f"The monthly cost of {one} is unpriced.",
                group=f"The monthly cost of {many} is unpriced.",
                reversibility="reversible",
                facts=facts_of(thing),
                about=f"the cost of {part and part + ' of '}{thing.kind.label} {thing.id}",
                because="It is unpriced: Foreshow found no list price for it.",
                may_hide=("money",),
            )
        )
    elif cents := round(price.dollars * 100):
        verb = "Adds" if cents > 0 else "Saves"
        about = "up to" if "snapshot" in bill.units else "about"  # it shares its blocks with the volume's others
        where = "" if price.is_regional else ", at the prices of us-east-1"
        change.effects.append(
            Money(
                summary=f"{verb} {about} ${Decimal(abs(cents)) / 100:,.2f} a month for {one}{where}.",
                group=f"{verb} {about} {{amount}} a month for {many}{where}.",
                reversibility="reversible",
                basis="inferred",
                facts=facts_of(thing) | {"resource": thing.id, "prices": price.source},
                direction="out" if cents > 0 else "in",
                amount=Amount(minor=abs(cents), currency="USD"),
                when="recurring",
                period="month",
                estimate=True,
            )
        )
