"""Calls that weaken the account's record of what happens in it, or the services that watch that record."""

from collections.abc import Callable

from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.params import Call

_OFF = (False, "", "DISABLED", "PAUSED")


def _always(_: Fields) -> bool:
    return True


def _turns_off(value: object) -> bool:
    """Whether any setting at any depth is off or empty."""
    if isinstance(value, dict | list):
        return any(map(_turns_off, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool | str) and value in _OFF


# What is at stake, and the calls that weaken it, each with a test of its parameters.
_WEAKENING: dict[str, dict[str, Callable[[Fields], bool]]] = {
    "what CloudTrail records": {
        "cloudtrail:UpdateTrail": lambda given: _turns_off(given) or bool(given.keys() & {"S3BucketName", "KmsKeyId"}),
        "cloudtrail:PutEventSelectors cloudtrail:PutInsightSelectors cloudtrail:DeleteEventDataStore "
        "cloudtrail:StopEventDataStoreIngestion cloudtrail:DeleteChannel": _always,
        "cloudtrail:UpdateEventDataStore": lambda given: _turns_off(given) or "RetentionPeriod" in given,
    },
    "what AWS Config records and checks": {
        "config:StopConfigurationRecorder config:DeleteConfigurationRecorder config:DeleteDeliveryChannel "
        "config:DeleteConfigRule config:DeleteConformancePack config:DeleteConfigurationAggregator": _always,
        "config:PutConfigurationRecorder": _turns_off,
    },
    "the detection of threats": {
        "guardduty:DeleteDetector guardduty:StopMonitoringMembers guardduty:DisassociateMembers guardduty:CreateIPSet "
        "guardduty:DeletePublishingDestination guardduty:DisassociateFromAdministratorAccount macie2:DisableMacie "
        "securityhub:DisableSecurityHub securityhub:BatchDisableStandards inspector2:Disable detective:DeleteGraph "
        "accessanalyzer:DeleteAnalyzer": _always,
        "guardduty:UpdateDetector macie2:UpdateMacieSession securityhub:UpdateStandardsControl": _turns_off,
        "guardduty:CreateFilter guardduty:UpdateFilter": lambda given: given.get("Action") == "ARCHIVE",
    },
    "the logging of traffic and access": {
        "ec2:DeleteFlowLogs wafv2:DeleteLoggingConfiguration route53:DeleteQueryLoggingConfig redshift:DisableLogging "
        "route53resolver:DeleteResolverQueryLogConfig route53resolver:DisassociateResolverQueryLogConfig "
        "bedrock:DeleteModelInvocationLoggingConfiguration apigatewayv2:DeleteAccessLogSettings": _always,
        "eks:UpdateClusterConfig": lambda given: _turns_off(given.get("logging")),
        "rds:ModifyDBInstance rds:ModifyDBCluster": lambda given: bool(
            given.get("CloudwatchLogsExportConfiguration", {}).get("DisableLogTypes")
        ),
        "elbv2:ModifyLoadBalancerAttributes": lambda given: any(
            "logs." in each.get("Key", "") and each.get("Value") == "false" for each in given["Attributes"]
        ),
    },
}
_BY_CALL = {
    name: (what, test) for what, calls in _WEAKENING.items() for names, test in calls.items() for name in names.split()
}


def warn_if_weakened(step: Step, call: Call) -> None:
    what, test = _BY_CALL.get(call.name, ("", None))
    repeats = [each.effects[0].facts.get("same_values") for each in step.changes]
    if test and test(call.params) and not (repeats and all(repeats)):
        step.warn("audit_weakened", f"{call.operation} can weaken {what}.", *(each.thing for each in step.changes[:1]))
