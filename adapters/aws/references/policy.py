"""The IAM policy that lets the index be read. With the preview policy, it would be too long for one managed policy."""

from typing import Any

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.references import addresses, table

EVIDENCE = (
    "backup:ListRecoveryPointsByResource",
    "cloudwatch:GetMetricStatistics",
    "cloudwatch:ListMetrics",
    "tag:GetResources",
)

_APIS = ("restapis", "restapis/*", "apis", "apis/*", "domainnames", "domainnames/*", "vpclinks")  # and no API keys


def for_the_index() -> dict[str, Any]:
    reads = {each for row in table.ROWS for each in row.operations if not each[0].startswith("apigateway")}
    reads |= {each.name("") for each in addresses.ASKS.values()}
    actions = {catalogue.iam_action(*each) for each in reads} | {*EVIDENCE}
    apis = [f"arn:*:apigateway:*::/{each}" for each in _APIS]
    return {
        "Version": "2012-10-17",
        "Statement": [
            {"Sid": "ForeshowIndex", "Effect": "Allow", "Action": sorted(actions), "Resource": "*"},
            {"Sid": "ForeshowIndexApis", "Effect": "Allow", "Action": ["apigateway:GET"], "Resource": apis},
        ],
    }
