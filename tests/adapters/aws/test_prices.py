"""Prices come from the Price List for the call's region, and else from the table. moto has no Price List."""

import json

from tests.support.aws import call, effects, error, monthly

LAUNCH = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1}


def product(usage, *rates, unit="Hrs"):
    tiers = {str(n): {"unit": unit, "pricePerUnit": {"USD": rate}} for n, rate in enumerate(rates)}
    return json.dumps(
        {"product": {"attributes": {"usagetype": usage}}, "terms": {"OnDemand": {"a": {"priceDimensions": tiers}}}}
    )


def asked(relay):
    found = (json.loads(each.body) for each in relay.seen if each.operation == "GetProducts")
    return [{each["Field"]: each["Value"] for each in one["Filters"]} for one in found]


def test_a_regions_own_prices_are_read_once(ops, live, relay):
    listed = [
        product("SAE1-EBS:VolumeUsage.gp3", "0", "0.152", unit="GB-Mo"),
        product("SAE1-EBS:VolumeP-Throughput.gp3", "77.824", unit="GiBps-mo"),
    ]
    relay.faults["GetProducts"] = 200, {}, json.dumps({"PriceList": listed}).encode()
    volume = {"VolumeType": "gp3", "Size": 100, "Throughput": 225, "AvailabilityZone": "sa-east-1a"}
    plan = ops.preview(call("ec2:CreateVolume", None, "sa-east-1", **volume))
    assert monthly(plan) == 1520 + 760 and effects(plan, "money")[0]["facts"]["prices"].endswith("for sa-east-1")
    ops.approve(plan)
    assert [(each["regionCode"], each["volumeApiName"]) for each in asked(relay)] == [("sa-east-1", "gp3")] * 2


def test_the_table_stands_in_and_says_so(ops, live, relay):
    relay.faults["GetProducts"] = error("AccessDeniedException", 400)
    plan = ops.preview(call("ec2:RunInstances", None, "eu-west-1", **LAUNCH, InstanceType="g5.xlarge"))
    assert effects(plan, "money")[0]["summary"].endswith(
        "$734.38 a month for the new instance, at the prices of us-east-1."
    )
    plan = ops.preview(call("ec2:CreateSnapshot", VolumeId=live.volume()))
    assert effects(plan, "money")[0]["summary"].startswith("Adds up to $2.50") and not effects(plan, "unknown")
    live.service(cpu="1024", memory="2048")
    task = {
        "cluster": "prod",
        "serviceName": "web",
        "taskDefinition": "api",
        "desiredCount": 2,
        "launchType": "FARGATE",
    }
    assert monthly(ops.preview(call("ecs:CreateService", **task))) == 7208
    assert len(asked(relay)) == 1
