"""The host names that AWS gave a resource. Others name it by those, and its own `Thing` does not hold them."""

from urllib.parse import urlsplit

from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.references.row import Ask
from foreshow.adapters.aws.references.view import View

# fmt: off
ASKS = {
    "cloudfront.distribution": Ask("cloudfront:GetDistribution", "[Distribution.DomainName]", Id="{id}"),
    "elasticache.cache_cluster": Ask("elasticache:DescribeCacheClusters",
        "CacheClusters[].[ConfigurationEndpoint, CacheNodes[].Endpoint][][].Address",
        CacheClusterId="{name}", ShowCacheNodeInfo=True),
    "elasticache.replication_group": Ask("elasticache:DescribeReplicationGroups",
        "ReplicationGroups[].[ConfigurationEndpoint, NodeGroups[].[PrimaryEndpoint, ReaderEndpoint][]][][].Address",
        ReplicationGroupId="{name}"),
    "elb.load_balancer": Ask("elb:DescribeLoadBalancers", "LoadBalancerDescriptions[].DNSName",
        LoadBalancerNames=["{name}"]),
    "lambda.function": Ask("lambda:GetFunctionUrlConfig", "[FunctionUrl]", FunctionName="{id}"),
    "opensearch.domain": Ask("opensearch:DescribeDomain",
        "DomainStatus.[Endpoint, EndpointV2, Endpoints.*, DomainEndpointOptions.CustomEndpoint][]",
        DomainName="{name}"),
    "rds.db_proxy": Ask("rds:DescribeDBProxies", "DBProxies[].Endpoint", DBProxyName="{name}"),
    "redshift.cluster": Ask("redshift:DescribeClusters", "Clusters[].Endpoint.Address", ClusterIdentifier="{name}"),
}
# fmt: on


def addresses(view: View, thing: Thing, region: str) -> list[str] | None:
    """Return its host names, or None if they cannot be read."""
    if (ask := ASKS.get(thing.kind.label)) is None:
        return []
    said = view.evidence(ask.operation, region, ask.keep, **ask.about({"id": thing.id, "name": thing.name}) or {})
    return said and [urlsplit(each).hostname or each for each in said if each]
