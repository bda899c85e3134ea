"""Signs that a resource is still in use when a step deletes it: its recent metrics, and the callers in its policy."""

from datetime import timedelta
from typing import NamedTuple

from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.preview import graph
from foreshow.adapters.aws.references.callers import callers
from foreshow.adapters.aws.references.view import View, view_of
from foreshow.adapters.kit import counted, listing

_DAYS = 14  # as far back as ListMetrics goes


class _Metric(NamedTuple):
    namespace: str
    name: str
    dimension: str
    unit: str


# Each is a count that AWS records at no charge.
_METRICS = {
    "dynamodb.table": (
        _Metric("AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "read unit"),
        _Metric("AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "write unit"),
    ),
    "ec2.nat_gateway": (_Metric("AWS/NATGateway", "ConnectionEstablishedCount", "NatGatewayId", "connection"),),
    "elbv2.load_balancer": (
        _Metric("AWS/ApplicationELB", "RequestCount", "LoadBalancer", "request"),
        _Metric("AWS/NetworkELB", "NewFlowCount", "LoadBalancer", "connection"),
    ),
    "events.rule": (_Metric("AWS/Events", "Invocations", "RuleName", "invocation"),),
    "kinesis.stream": (_Metric("AWS/Kinesis", "IncomingRecords", "StreamName", "record"),),
    "lambda.function": (_Metric("AWS/Lambda", "Invocations", "FunctionName", "invocation"),),
    "logs.log_group": (_Metric("AWS/Logs", "IncomingLogEvents", "LogGroupName", "log event"),),
    "rds.cluster": (_Metric("AWS/RDS", "DatabaseConnections", "DBClusterIdentifier", "connection-minute"),),
    "rds.instance": (_Metric("AWS/RDS", "DatabaseConnections", "DBInstanceIdentifier", "connection-minute"),),
    "sns.topic": (_Metric("AWS/SNS", "NumberOfMessagesPublished", "TopicName", "message"),),
    "sqs.queue": (_Metric("AWS/SQS", "NumberOfMessagesSent", "QueueName", "message"),),
}


def add_warnings(step: Step, before: World) -> None:
    """Warn of each deleted resource that seems to be in use. Call it once its dependents have been found."""
    view = view_of(before.source)
    if view is None or view.recheck:  # a warning does not bind
        return
    deleted = [change for change in step.changes if graph.is_deletion(change) and not change.thing.new]
    for change, said in zip(deleted, before.each(lambda each: _recent_use(view, each.thing), deleted), strict=True):
        thing = change.thing
        if said:
            step.warn("in_use", f"In the last {_DAYS} days, CloudWatch counted {listing(said, 2)} for {thing}.", thing)
        if others := _other_callers(before, change):
            message = f"The policy of {thing} lets {listing(others, 3)} call it, though no such setting was found."
            step.warn("in_use", message, thing)


def _other_callers(world: World, change: Change) -> list[str]:
    named = {name for each in change.effects if each.kind == "breakage" for name in (each.id, each.name)}
    return [each.arn for each in callers(world, change.thing) if named.isdisjoint((each.arn, each.name))]


def _recent_use(view: View, thing: Thing) -> list[str]:
    name = thing.arn.partition(":loadbalancer/")[2] or (thing.id if thing.kind.shows_id else thing.name)
    now, said = view.source.now, []
    for metric in _METRICS.get(thing.kind.label, ()):
        asked = {"Namespace": metric.namespace, "MetricName": metric.name}
        dimensions = [{"Name": metric.dimension, "Value": name}]
        if view.source.bulk:  # one listing tells which of them have any data
            active = view.evidence("cloudwatch:ListMetrics", thing.region, "Metrics", **asked)
            if not any(each.get("Dimensions") == dimensions for each in active or ()):
                continue
        points = view.evidence(
            "cloudwatch:GetMetricStatistics",
            thing.region,
            "Datapoints",
            **asked,
            Dimensions=dimensions,
            StartTime=now - timedelta(days=_DAYS),
            EndTime=now + timedelta(minutes=1),
            Period=86_400,
            Statistics=["Sum"],
        )
        if total := round(sum(each.get("Sum") or 0 for each in points or ())):
            said.append(counted(total, metric.unit))
    return said
