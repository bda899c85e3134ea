"""For each built-in adapter: a step that a number marks, and how often the provider's record shows that number."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from foreshow.contracts.plan.stand_in import StandIn
from foreshow.demo import aws_server
from foreshow.demo.stand_ins import aws, caldav, google, mail, microsoft, stripe, ucp
from tests.faults import cloud, tracker


@dataclass(frozen=True)
class Scene:
    stand_in: Callable
    action: str
    params: Callable[[StandIn, int], dict]
    count: Callable[[StandIn, int], int]
    gauge: Callable[[StandIn], int] | None = None  # a total that each undo changes by one, if there can be an undo
    undoable: str | None = None  # an action with the same parameters, if `action` has no way back
    undoable_params: Callable[[StandIn, int], dict] | None = None  # if only some parameters have a way back
    is_one_step: bool = False  # a plan can have only one step on the account
    has_timeout: bool = True
    untold: Callable[[StandIn, int, dict | None], list[str]] | None = None  # other harm, that a receipt leaves out


def _letter(_, number):
    return {"to": [f"p{number}@acme.example"], "subject": f"Note {number}", "text": "Hello"}


def _letters(stand_in, number):
    return stand_in.state().contacted.count(f"p{number}@acme.example")


def _meeting(_, number):
    day = date(2037, 1, 1) + timedelta(days=number)
    return {"title": f"Meeting {number}.", "start": f"{day}T10:00", "end": f"{day}T11:00"}


def _meetings(stand_in, number):
    return sum(f"SUMMARY:Meeting {number}." in each for each in stand_in.state().resources.values())


def _events(stand_in, number):
    return sum(f"'Meeting {number}.'" in repr(each) for each in stand_in.state().resources.values())


def _charge(stand_in, number):
    """The odd cents keep it apart from the payments that the stand-in starts with."""
    return {"customer": stand_in.examples[0].params["customer"], "amount": f"{100 + number}.37", "currency": "USD"}


def _charges(stand_in, number):
    return sum(each.minor == (100 + number) * 100 + 37 for each in stand_in.state().moved)


def _eggs(_, number):
    return {"items": [{"id": "eggs", "quantity": number + 1}]}


def _launch(_, number):
    """Unlike a bucket, an instance has no name that would hide a second one."""
    tags = [{"ResourceType": "instance", "Tags": [{"Key": "number", "Value": str(number)}]}]
    params = {"ImageId": "ami-12c6146b", "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1}
    return {"service": "ec2", "operation": "RunInstances", "params": params | {"TagSpecifications": tags}}


def _instances(stand_in, number):
    ec2 = aws_server.client("ec2", int(stand_in.settings["endpoint_url"].rpartition(":")[2]))
    found = ec2.describe_instances(Filters=[{"Name": "tag:number", "Values": [str(number)]}])["Reservations"]
    return sum(len(each["Instances"]) for each in found)


def _orders(stand_in, number):
    return sum(each == number + 1 for each in stand_in.state().resources.values())


def _drafts(stand_in):
    return sum(
        "draft" in repr(each).lower() and "trash" not in repr(each).lower()
        for each in stand_in.state().resources.values()
    )


def _running(stand_in):
    ec2 = aws_server.client("ec2", int(stand_in.settings["endpoint_url"].rpartition(":")[2]))
    running = [{"Name": "instance-state-name", "Values": ["pending", "running"]}]
    pages = ec2.get_paginator("describe_instances").paginate(Filters=running)
    return sum(len(each["Instances"]) for page in pages for each in page["Reservations"])


SCENES = {
    "mail": Scene(mail.stand_in, "mail.send", _letter, _letters, _drafts, "mail.draft"),
    "caldav": Scene(caldav.stand_in, "calendar.create", _meeting, _meetings, lambda each: len(each.state().resources)),
    "google": Scene(google.stand_in, "mail.send", _letter, _letters, _drafts, "mail.draft"),
    "aws": Scene(aws.stand_in, "aws.call", _launch, _instances, _running),
    "stripe": Scene(stripe.stand_in, "payment.charge", _charge, _charges, lambda each: len(each.state().moved)),
    "ucp": Scene(ucp.stand_in, "purchase.checkout", _eggs, _orders),
    "microsoft": Scene(microsoft.stand_in, "mail.send", _letter, _letters, _drafts, "mail.draft"),
    "microsoft-calendar": Scene(
        microsoft.stand_in, "calendar.create", _meeting, _events, lambda each: len(each.state().resources)
    ),
    "mcp": Scene(
        tracker.stand_in,
        "mcp.call",
        tracker.either,
        tracker.openings,
        tracker.deletions,
        undoable_params=tracker.described,
    ),
    "terraform": Scene(
        cloud.stand_in,
        "terraform.apply",
        cloud.thing,
        cloud.things,
        is_one_step=True,
        has_timeout=False,
        untold=cloud.untold,
    ),
}
