"""What the settings of a resource in a Terraform plan show of access and cost. Nothing is read for it."""

import re
from typing import Any

from foreshow.adapters.aws.derived import exposure
from foreshow.adapters.aws.managed.types import BILLS
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.prices import Bill
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.preview import costs
from foreshow.adapters.terraform import plan
from foreshow.adapters.terraform.masks import MASK, PENDING

_OUTGOING = re.compile(
    r"aws_(route|route_table|default_route_table|vpc_security_group_egress_rule|ec2_transit_gateway_route)"
)
_ABOUT_ACCESS = re.compile(
    r"polic|cidr|ingress|acl|principal|public|grant|permission|authoriz|access|member|prefix_list"
)
# These give or take access by naming something else, whose rights are not in the plan.
_BY_REFERENCE = re.compile(r"policy_arn|policy_arns|permissions_boundary|groups|users|roles|\w*security_group\w*|role")
_FREE = re.compile(
    r"aws_(iam_.*|s3_bucket_.*|.*_(policy|permission|attachment|association|rule)|route(_table|53_record)?)"
)


def show_access(step: Step, own: Change, change: plan.Change) -> bool:
    """Add the `access` effects, and return whether they are all that there are."""
    old, new = (_inward(change, side) for side in (change.before if change.verb != "replace" else {}, change.after))
    if change.verb == "delete":
        exposure.show(step, own, old, {}, {})
        if change.type.endswith("public_access_block"):
            own.opens(f"Lets policies and ACLs make things public again, by deleting {change.address}.", "*", True)
        return not _is_indirect(change, old) or change.type.endswith("public_access_block")
    names = [*new] if change.creates else [each for each in change.changed if each in new]
    old, new = ({name: side.get(name) for name in names} for side in (old, new))
    exposure.show(step, own, old, new, new)
    if change.type in ("aws_lb", "aws_alb") and change.creates and change.after.get("internal") is not True:
        own.opens(f"Puts {change.address} on the internet.", "*", True)
    return not _is_indirect(change, new)


def show_cost(step: Step, own: Change, change: plan.Change) -> bool:
    """Add the `money` effect of a creation or an update, and return whether its cost is accounted for."""
    if (bill := BILLS.get(change.type)) is None:
        return bool(_FREE.fullmatch(change.type)) or own.thing.kind.billed != "by time"
    try:
        old, new = bill(change.before) if change.verb == "update" else Bill(), bill(change.after)
    except (KeyError, TypeError, AttributeError, ArithmeticError):  # a value is masked, or known only after the apply
        return False
    if old is None or new is None:
        return False
    costs.add(own, step.world, change.address, "{count} resources", new - old)
    return True


def _inward(change: plan.Change, values: Fields) -> Fields:
    if _OUTGOING.fullmatch(change.type) or values.get("type") == "egress" or values.get("egress") is True:
        return {}
    return {name: value for name, value in values.items() if name not in ("egress", "tags", "tags_all", "description")}


def _is_indirect(change: plan.Change, values: Fields) -> bool:
    def is_hidden(value: Any) -> bool:
        return any(each in str(value) for each in (MASK[:-1], PENDING))

    given = {name: value for name, value in values.items() if value}
    unread = any(_ABOUT_ACCESS.search(name) and is_hidden(value) for name, value in given.items())
    return (
        unread
        or any(map(_BY_REFERENCE.fullmatch, given))
        or change.type in ("aws_iam_access_key", "aws_iam_user_login_profile")
    )
