"""VPCs, subnets, gateways, addresses and network interfaces."""

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields
from foreshow.adapters.aws.model.resource import Thing, World, given
from foreshow.adapters.aws.services.ec2.kinds.base import Ec2Kind, tagged


class Vpc(Ec2Kind):
    label, noun, in_stack, prefix = "ec2.vpc", "VPC", "AWS::EC2::VPC", "vpc"
    listing, selector, id_field, minted_at = ("ec2:DescribeVpcs", "Vpcs"), "VpcIds[]", "VpcId", "Vpc.VpcId"
    binds, status, passing = "CidrBlock IsDefault", "State", "pending"

    @classmethod
    def blocks(cls, thing: Thing) -> list[str]:
        more = (each["CidrBlock"] for each in thing["CidrBlockAssociationSet"] or ())
        return list(dict.fromkeys([thing["CidrBlock"], *more]))

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        return [("ec2:CreateVpc", {"CidrBlock": thing["CidrBlock"], **tagged(thing, "vpc")})]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        more = [("ec2:AssociateVpcCidrBlock", {"VpcId": thing.id, "CidrBlock": each}) for each in cls.blocks(thing)[1:]]
        return cls.recreate(thing) + more


class Subnet(Ec2Kind):
    label, noun, in_stack, prefix = "ec2.subnet", "subnet", "AWS::EC2::Subnet", "subnet"
    listing, selector, id_field = ("ec2:DescribeSubnets", "Subnets"), "SubnetIds[]", "SubnetId"
    binds, status, passing = "VpcId CidrBlock AvailabilityZone MapPublicIpOnLaunch", "State", "pending"
    minted_at = "Subnet.SubnetId"

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.vpc", thing["VpcId"])]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        made = ("ec2:CreateSubnet", given(thing, "VpcId CidrBlock AvailabilityZone") | tagged(thing, "subnet"))
        public = ("ec2:ModifySubnetAttribute", {"SubnetId": thing.id, "MapPublicIpOnLaunch": {"Value": True}})
        return [made, public] if thing["MapPublicIpOnLaunch"] else [made]


class Gateway(Ec2Kind):
    label, noun, in_stack, prefix = "ec2.internet_gateway", "internet gateway", "AWS::EC2::InternetGateway", "igw"
    listing, selector = ("ec2:DescribeInternetGateways", "InternetGateways"), "InternetGatewayIds[]"
    id_field, minted_at = "InternetGatewayId", "InternetGateway.InternetGatewayId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(world, item, VpcId=next((each["VpcId"] for each in item.get("Attachments", ())), None))

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.vpc", thing["VpcId"])]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        attach = ("ec2:AttachInternetGateway", {"InternetGatewayId": thing.id, "VpcId": thing["VpcId"]})
        return [("ec2:CreateInternetGateway", tagged(thing, "internet-gateway")), *([attach] if thing["VpcId"] else [])]


class Address(Ec2Kind):
    label, noun, in_stack, prefix, billed = "ec2.address", "Elastic IP address", "AWS::EC2::EIP", "eipalloc", "by time"
    listing, id_field, minted_at = ("ec2:DescribeAddresses", "Addresses"), "AllocationId", "AllocationId"
    has_other_names, in_stack_as = True, "PublicIp"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        return next((each for each in cls.search(world) if given in each.names), None)

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        holder = item.get("InstanceId") or item.get("NetworkInterfaceId") or None
        return cls.of(world, item, PublicIp=item.get("PublicIp"), AttachedTo=holder)

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["PublicIp"])

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing["PublicIp"], thing["AssociationId"]]

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill:
        return prices.flat("address")

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return [("ec2:AllocateAddress", {"Domain": "vpc"})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing.id: "AllocationId", thing["PublicIp"]: "PublicIp"}


class Interface(Ec2Kind):
    label, noun, prefix = "ec2.network_interface", "network interface", "eni"
    listing, selector = ("ec2:DescribeNetworkInterfaces", "NetworkInterfaces"), "NetworkInterfaceIds[]"
    id_field, binds = "NetworkInterfaceId", "SubnetId VpcId"

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return super().name(thing) or thing["Description"]
