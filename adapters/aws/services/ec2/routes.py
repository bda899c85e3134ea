"""NAT gateways, and the routes that lead through them."""

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import ApiCall, Fields
from foreshow.adapters.aws.model.registry import Service, link, users
from foreshow.adapters.aws.model.resource import Thing, World, given, present
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.ec2.kinds.base import Ec2Kind, by, tagged, tags_for, where
from foreshow.adapters.aws.services.ec2.kinds.network import Address, Interface, Subnet

ec2 = Service("ec2", "DescribeNatGateways DescribeRouteTables")

_DESTINATIONS = ("DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId")
# A route to an instance also names its interface, so the order matters.
_TARGETS = (
    "NatGatewayId GatewayId TransitGatewayId VpcPeeringConnectionId EgressOnlyInternetGatewayId VpcEndpointId "
    "NetworkInterfaceId InstanceId LocalGatewayId CarrierGatewayId CoreNetworkArn"
)


class Nat(Ec2Kind):
    label, noun, in_stack, prefix, billed = "ec2.nat_gateway", "NAT gateway", "AWS::EC2::NatGateway", "nat", "by time"
    listing, selector, id_field = ("ec2:DescribeNatGateways", "NatGateways"), "NatGatewayIds[]", "NatGatewayId"
    binds, status, passing, minted_at = "SubnetId", "State", "pending deleting", "NatGateway.NatGatewayId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing | None:
        addresses = [each["AllocationId"] for each in item.get("NatGatewayAddresses", ()) if each.get("AllocationId")]
        return None if item.get("State") in ("deleted", "failed") else cls.of(world, item, Addresses=addresses)

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        return prices.flat("nat_gateway") if thing["SubnetId"] else None  # a regional one is billed for each zone

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        first, *more = thing["Addresses"] or [None]
        addresses = given(
            {"AllocationId": first, "SecondaryAllocationIds": more}, "AllocationId SecondaryAllocationIds"
        )
        made = given(thing, "SubnetId ConnectivityType") | addresses | tagged(thing, "natgateway")
        return [("ec2:CreateNatGateway", made)]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return []

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        world = step.world
        change = step.delete(thing, undoable="compensable")
        for table in _tables_through(world, thing):
            change.hits.append((table, f"sends {', '.join(_through(table, thing))} to", "part"))
            change.hits += [(each, "reaches the outside through", "maybe") for each in _served_by(world, table)]
        for address in present(world.look(Address, each) for each in thing["Addresses"] or ()):
            world.assume(address, AttachedTo=None)
            step.warn("left_behind", f"AWS bills for {address} until it is released.", address)
        for each in thing["NatGatewayAddresses"] or ():
            world.put((Interface.label, thing.region, each.get("NetworkInterfaceId", "")), None)


class RouteTable(Ec2Kind):
    label, noun, prefix = "ec2.route_table", "route table", "rtb"
    listing, selector, id_field = ("ec2:DescribeRouteTables", "RouteTables"), "RouteTableIds[]", "RouteTableId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        routes = {_first(each, " ".join(_DESTINATIONS)): _first(each, _TARGETS) for each in item.get("Routes", ())}
        return cls.of(world, item | {"Listed": item.get("Routes", [])}, Routes=routes)


def _first(route: Fields, names: str) -> str:
    return str(next(iter(given(route, names).values()), ""))


def _through(table: Thing, gateway: Thing) -> list[str]:
    return [destination for destination, target in table["Routes"].items() if target == gateway.id]


def _tables_through(world: World, gateway: Thing) -> list[Thing]:
    narrowing = where(vpc_id=gateway["VpcId"]) if gateway["VpcId"] else {}
    return world.find(RouteTable, lambda each: _through(each, gateway), **narrowing)


def _served_by(world: World, table: Thing) -> list[Thing]:
    """Return what is in a table's subnets. A VPC's main table serves each subnet that has no other."""
    in_vpc = where(vpc_id=table["VpcId"])
    subnets = {each.get("SubnetId") for each in table["Associations"] or ()}
    if any(each.get("Main") for each in table["Associations"] or ()):
        tables = world.find(RouteTable, lambda each: each["VpcId"] == table["VpcId"], **in_vpc)
        taken = {each.get("SubnetId") for other in tables for each in other["Associations"] or ()}
        subnets |= {each.id for each in world.find(Subnet, lambda each: each.id not in taken, **in_vpc)}
    served = world.find(Subnet, lambda each: each.id in subnets and each["VpcId"] == table["VpcId"], **in_vpc)
    return [each for subnet in served for each in users(world, subnet) if each.kind not in (Interface, Nat)]


link(Nat, "is in", "ec2.subnet", by="SubnetId", narrow=lambda subnet: {"Filter": by("subnet_id")(subnet)["Filters"]})


@ec2.previews("DeleteNatGateway")
def delete_nat_gateway(step: Step) -> None:
    """Shows the routes that then lead nowhere, and what is in their subnets. Its addresses are still billed."""
    thing, step.twin_errs = step.need(Nat, step["NatGatewayId"]), True  # the copy has none
    tables = _tables_through(step.world, thing)
    Nat.destroy(step, thing)
    step.undo_by_recreating(thing, "Its addresses must not have been released.")
    made = {"from_step": "step1", "field": Nat.minted_at}
    for table in tables:
        for destination in _through(table, thing):
            step.undo("ReplaceRoute", RouteTableId=table.id, NatGatewayId=made, **_destined(destination))


@ec2.previews("CreateNatGateway", mints="NatGateway.NatGatewayId", also="ec2:CreateTags")
def create_nat_gateway(step: Step) -> None:
    """Shows the cost. A public one is refused without an Elastic IP address that is free."""
    if not step["SubnetId"]:
        return
    subnet, step.twin_errs = step.need(Subnet, step["SubnetId"]), True
    names = [*filter(None, [step["AllocationId"]]), *(step["SecondaryAllocationIds"] or ())]
    if bool(names) == (step["ConnectivityType"] == "private"):
        step.refuse("a public NAT gateway needs an AllocationId, and a private one takes none.")
    addresses = [step.need(Address, each) for each in names]
    for each in addresses:
        step.refuse_while(each, "is associated with", [*filter(None, [each["AttachedTo"]])], "Choose a free one.")
    state = {"SubnetId": subnet.id, "Addresses": names, "Tags": tags_for(step, "natgateway")}
    made = step.create(Nat, step.minted(Nat.minted_at), state, f" in {subnet}", VpcId=subnet["VpcId"])
    for each in addresses:
        step.world.note(each, AttachedTo=made.thing.id)
    step.warn("unpriced", "The estimate leaves out the charge for each gigabyte that passes through it.")
    step.undo("DeleteNatGateway", NatGatewayId=made.thing.id)


@ec2.previews("CreateRoute ReplaceRoute DeleteRoute")
def set_route(step: Step) -> None:
    """Shows what is in the subnets whose traffic goes elsewhere, and warns of a new way to the internet."""
    table, step.twin_errs = step.need(RouteTable, step["RouteTableId"]), True
    destination, routes = step.one_of(*_DESTINATIONS), table["Routes"]
    if (old := routes.get(destination)) is not None and step.operation == "CreateRoute":
        step.refuse(f"{table} has a route for {destination} already. Use ReplaceRoute.", table)
    if old is None and step.operation != "CreateRoute":
        step.refuse(f"{table} has no route for {destination}.", table)
    own = {"RouteTableId": table.id} | _destined(destination)
    if step.operation == "DeleteRoute":
        left = {name: target for name, target in routes.items() if name != destination}
        change = step.update(table, f"Removes the route for {destination} from {table}.", {"Routes": left})
    else:
        new = "local" if step["LocalTarget"] else _first(step.given(_TARGETS), _TARGETS)
        if not new or step["InstanceId"]:
            return  # AWS would record the instance's interface
        if step["NatGatewayId"]:
            step.need(Nat, new)
        summary = f"Sends {destination} from {table} to {new}{f', in place of {old}' if old else ''}."
        change = step.update(table, summary, {"Routes": routes | {destination: new}})
        if new.startswith("igw-") and not change.is_idle:
            change.opens(f"Puts whatever has a public address behind {table} on the internet.", destination, True)
    _allow_for_traffic(step, change, destination)
    was: Fields = next((each for each in table["Listed"] or () if old and old == _first(each, _TARGETS)), {})
    if old is None:
        step.undo("DeleteRoute", **own)
    elif was and was.get("State") != "blackhole":
        target = {"LocalTarget": True} if old == "local" else dict([*given(was, _TARGETS).items()][:1])
        step.undo("CreateRoute" if step.operation == "DeleteRoute" else "ReplaceRoute", **own, **target)


def _allow_for_traffic(step: Step, change: Change, destination: str) -> None:
    table = change.thing
    old = table["Routes"].get(destination) or ""
    is_dead = old.startswith("nat-") and not step.world.look(Nat, old)
    if old and not (is_dead or change.is_idle):
        change.hits += [(each, f"reaches {destination} through", "maybe") for each in _served_by(step.world, table)]
    step.unsearched.append(f"traffic to {destination}")


def _destined(destination: str) -> Fields:
    return {_DESTINATIONS[2 if destination.startswith("pl-") else 1 if ":" in destination else 0]: destination}
