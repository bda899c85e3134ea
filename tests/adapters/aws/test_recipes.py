"""What is derived from the models alone: a call's target, its read, and what its preview may hide."""

import pytest

from foreshow.adapters.aws import permissions
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam, outcome, recipes, unseen, views


def recipe(name):
    return recipes.for_call(*name.split(":"))


@pytest.mark.parametrize(
    ("name", "resource", "setting", "is_whole"),
    [
        ("ecr:DeleteRepository", "DescribeRepositories", None, True),
        ("ecr:DeleteLifecyclePolicy", "DescribeRepositories", "GetLifecyclePolicy", False),
        ("kms:DisableKeyRotation", "DescribeKey", "GetKeyRotationStatus", False),
        ("ssm:DeleteParameter", "DescribeParameters", None, True),  # GetParameter would give its value
        ("ec2:DisassociateIamInstanceProfile", "DescribeIamInstanceProfileAssociations", None, False),
        ("ec2:EnableEbsEncryptionByDefault", None, "GetEbsEncryptionByDefault", False),
        ("rds:ModifyDBParameterGroup", "DescribeDBParameterGroups", "DescribeDBParameters", True),
        ("ec2:ModifyManagedPrefixList", "DescribeManagedPrefixLists", None, True),
        ("elb:SetLoadBalancerPoliciesOfListener", "DescribeLoadBalancers", None, False),
        ("ecr:PutReplicationConfiguration", None, "DescribeRegistry", False),
        ("events:PutEvents", "DescribeEventBus", None, False),
    ],
)
def test_a_call_leads_to_the_read_of_its_target(name, resource, setting, is_whole):
    found = recipe(name)
    reads = [some[0].read.partition(":")[2] if some else None for some in (found.resource, found.setting)]
    assert (*reads, found.is_whole) == (resource, setting, is_whole)


def test_a_copy_is_not_taken_for_its_source():
    assert recipe("rds:CopyDBSnapshot").own == "TargetDBSnapshotIdentifier"


def test_no_general_read_gives_a_secret_or_has_a_side_effect():
    reads = {name for service in ("ssm", "secretsmanager", "sqs", "s3", "ecr", "sts") for name in views.reads(service)}
    barred = "GetParameter GetSecretValue ReceiveMessage GetObject GetAuthorizationToken GetFederationToken"
    assert reads and not {name.partition(":")[2] for name in reads} & set(barred.split())


@pytest.mark.parametrize(
    ("name", "changed", "hides"),
    [
        ("lambda:UpdateFunctionCode", ["S3Key"], "money breakage"),
        ("ecr:DeleteRepository", [], "resource money breakage"),
        ("ecr:PutLifecyclePolicy", [], "resource money breakage"),
        ("ec2:ModifyVpcEndpoint", ["AddSubnetIds"], "money access breakage"),
        ("ec2:CreateRoute", [], "money access breakage"),
        ("ec2:DeleteNetworkAclEntry", [], "resource money access breakage"),
        ("ssm:StartAutomationExecution", [], "message resource money access breakage"),
        ("ecr:TagResource", [], ""),
        ("dynamodb:UpdateTimeToLive", [], "resource money breakage"),
        ("dynamodb:PutItem", [], "resource money breakage"),
        ("macie2:DisableMacie", [], "resource money breakage"),
        ("wafv2:DeleteIPSet", [], "resource money access breakage"),
        ("efs:CreateReplicationConfiguration", [], "resource money access breakage"),
        ("rds:CreateDBClusterSnapshot", [], "money"),
        ("iot:CreatePolicyVersion", ["setAsDefault"], "money access breakage"),
    ],
)
def test_what_a_derived_call_may_hide(name, changed, hides):
    assert unseen.may_hide(recipe(name), [(each,) for each in changed], False, False) == tuple(hides.split())


@pytest.mark.parametrize(
    ("name", "params", "does_anything"),
    [
        ("scheduler:CreateSchedule", {}, True),
        ("cloudcontrol:UpdateResource", {}, True),
        ("ssm:RegisterTaskWithMaintenanceWindow", {}, True),
        ("apigateway:PutRestApi", {"body": "{}"}, True),
        ("ec2:CreateLaunchTemplateVersion", {"LaunchTemplateData": {"UserData": "eA=="}}, True),
        ("cloudwatch:PutMetricAlarm", {"AlarmActions": ["arn:aws:automate:us-east-1:ec2:terminate"]}, True),
        ("cloudwatch:PutMetricAlarm", {"AlarmActions": ["arn:aws:sns:us-east-1:123456789012:pager"]}, False),
    ],
)
def test_a_call_that_sets_something_off_is_not_confined_to_its_target(name, params, does_anything):
    assert unseen.does_anything(recipe(name), params, dict(outcome.leaves(params))) is does_anything


def test_a_value_that_orders_a_deletion_counts_as_one():
    assert "resource" in unseen.by_parameters(unseen.orders({"Updates": [{"Action": "DELETE"}]}))
    assert not unseen.orders({"patchOperations": [{"op": "replace"}]})


def test_a_request_is_matched_only_with_the_fields_that_it_sets():
    def sets(name, **params):
        found = recipe(name)
        listed = outcome.settings(found.says, params, found.resource[0].fields, found.is_whole)
        return {each.path[-1]: each.value for each in listed if each.path}

    assert sets("iot:DeprecateThingType") == {"deprecated": True}
    attach = "sso-admin:AttachCustomerManagedPolicyReferenceToPermissionSet"
    assert not sets(attach, CustomerManagedPolicyReference={"Name": "admin"})


def test_an_arn_gives_the_most_exact_type():
    named = iam.named("arn:aws:ecs:us-east-1:123456789012:service/main/api", "ssm")
    assert (named.service, named.noun, [*named.parts.values()]) == ("ecs", ("service",), ["main", "api"])


@pytest.mark.parametrize(
    ("wanted", "found", "holds"),
    [
        ({"Days": 3}, {"Days": 3, "Default": True}, True),
        ("true", True, True),
        ("web", "arn:aws:iam::123456789012:role/web", True),
        (["sg-1"], [{"GroupId": "sg-1"}], True),
        (["a"], ["a", "b"], False),
        ({"Days": 3}, {"Days": 30}, False),
        (True, None, False),
    ],
)
def test_a_read_may_spell_a_value_its_own_way(wanted, found, holds):
    assert outcome.passes("is", wanted, found) is holds


def test_the_printed_policies_cover_derived_previews():
    _, derived = permissions.for_previews(["ecr:set-repository-policy", "ssm:DeleteParameter"])["Statement"]
    assert {"ecr:GetRepositoryPolicy", "ssm:ListTagsForResource"} <= set(derived["Action"])
    assert not [each for each in derived["Action"] if catalogue.reveals_secrets(*each.split(":")[:2])]
    assert permissions.for_executing(["ecr:SetRepositoryPolicy"])["Statement"][0]["Action"] == [
        "ecr:SetRepositoryPolicy"
    ]
