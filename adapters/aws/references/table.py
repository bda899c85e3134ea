"""The configurations that the index reads. To cover another service, add a row; `row.py` explains the columns."""

from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.references.row import Ask, Row

_BUCKETS = Ask("ListBuckets", "Buckets", BucketRegion="{region}", MaxBuckets=10_000)
_FUNCTIONS = Ask("ListFunctions", "Functions")
_MAPPINGS, _OF_FUNCTION = Ask("ListEventSourceMappings", "EventSourceMappings"), "join(' ', ['of', FunctionArn])"
_ALARMS = Ask("DescribeAlarms", "[MetricAlarms, CompositeAlarms][]", AlarmTypes=["MetricAlarm", "CompositeAlarm"])
_EKS_CLUSTERS = Ask("ListClusters", "clusters")
_GRANTED = "is granted access to"
# Types that no row below reads, and whose record in AWS Config has their configuration.
_RECORDED = (
    "Amplify::App AppRunner::Service AppFlow::Flow ACMPCA::CertificateAuthority DataSync::LocationS3 DataSync::Task "
    "ElasticBeanstalk::Environment EMRServerless::Application Grafana::Workspace ImageBuilder::ImageRecipe "
    "ImageBuilder::InfrastructureConfiguration KafkaConnect::Connector KinesisAnalyticsV2::Application Lex::Bot "
    "NetworkFirewall::Firewall Route53Resolver::ResolverEndpoint Route53Resolver::ResolverQueryLoggingConfig "
    "SageMaker::Domain SageMaker::FeatureGroup"
)
_RECORDS = (
    "SELECT arn, resourceId, resourceName, resourceType, configuration WHERE resourceType IN "
    f"({', '.join(repr(f'AWS::{each}') for each in _RECORDED.split())})"
)
_MANY = " ".join(f"-service:{each}" for each in "cloudwatch ec2 ecs iam kms lambda logs rds s3 sns sqs ssm".split())
_ALIASED = "Aliases[].[FunctionVersion, keys(RoutingConfig.AdditionalVersionWeights || `{}`)][][] | [?@ != '$LATEST']"
_RDS_EXTRAS = (
    "{MonitoringRoleArn: MonitoringRoleArn, AssociatedRoles: AssociatedRoles,"
    " PerformanceInsightsKMSKeyId: PerformanceInsightsKMSKeyId}"
)

# fmt: off
EXPLORER = Row("resource-explorer-2.resource", "resource", "* vpc",
    Ask("ListResources", "Resources", Filters={"FilterString": _MANY}, MaxResults=999), "Arn",
    within=Ask("ListIndexes", "Indexes", Regions=["{region}"]), name="Service", listed="",
    searched="Resource Explorer's list, if it is on,")
ROWS = [
    Row("apigateway.rest_api", "REST API", "*", Ask("GetRestApis", "items", limit=500), "id", (
        Ask("GetResources", "items[].resourceMethods.*[].methodIntegration", restApiId="{id}", embed=["methods"],
            limit=500),
        Ask("GetAuthorizers", "items", restApiId="{id}"),
        Ask("GetStages", "item", restApiId="{id}")), listed="endpointConfiguration", harm="part"),
    Row("apigateway.domain_name", "API domain", "acm apigateway s3", Ask("GetDomainNames", "items"), "domainName",
        (Ask("GetBasePathMappings", "items", domainName="{domainName}"),)),
    Row("apigatewayv2.api", "HTTP or WebSocket API", "*", Ask("GetApis", "Items"), "ApiId", (
        Ask("GetIntegrations", "Items", ApiId="{ApiId}"),
        Ask("GetAuthorizers", "Items", ApiId="{ApiId}"),
        Ask("GetStages", "Items", ApiId="{ApiId}")), listed="", harm="part"),
    Row("apigatewayv2.vpc_link", "VPC link", "vpc", Ask("GetVpcLinks", "Items"), "VpcLinkId"),
    Row("appsync.graphql_api", "GraphQL API", "role lambda dynamodb cognito-idp rds secretsmanager events opensearch",
        Ask("ListGraphqlApis", "graphqlApis"), "apiId",
        (Ask("ListDataSources", "dataSources", apiId="{apiId}"),), arn="arn"),
    Row("athena.work_group", "Athena workgroup", "s3 kms role", Ask("ListWorkGroups", "WorkGroups"), "Name",
        (Ask("GetWorkGroup", "WorkGroup.Configuration", WorkGroup="{Name}"),)),
    Row("autoscaling.group", "Auto Scaling group", "vpc ec2 profile kms autoscaling",
        Ask("DescribeAutoScalingGroups", "AutoScalingGroups"), "AutoScalingGroupName", (
        Ask("ec2:DescribeLaunchTemplateVersions", "LaunchTemplateVersions[].LaunchTemplateData",
            LaunchTemplateId="{(LaunchTemplate || MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification)"
                             ".LaunchTemplateId}",
            Versions=["{(LaunchTemplate || MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification).Version"
                      " || '$Default'}"]),),
        arn="AutoScalingGroupARN", harm="part", is_modelled=True,
        listed="{LaunchTemplate: LaunchTemplate, LaunchConfigurationName: LaunchConfigurationName,"
               " MixedInstancesPolicy: MixedInstancesPolicy}"),
    Row("autoscaling.group", "Auto Scaling group", "sqs sns role",
        Ask("DescribeAutoScalingGroups", "AutoScalingGroups"), "AutoScalingGroupName",
        (Ask("DescribeLifecycleHooks", "LifecycleHooks", AutoScalingGroupName="{AutoScalingGroupName}"),),
        arn="AutoScalingGroupARN", listed="", searched="lifecycle hooks", harm="part", is_modelled=True),
    Row("autoscaling.launch_configuration", "launch configuration", "vpc ec2 profile",
        Ask("DescribeLaunchConfigurations", "LaunchConfigurations"), "LaunchConfigurationName",
        arn="LaunchConfigurationARN"),
    Row("backup.backup_plan", "backup plan", "role backup", Ask("ListBackupPlans", "BackupPlansList"), "BackupPlanId", (
        Ask("GetBackupPlan", "BackupPlan.Rules", BackupPlanId="{BackupPlanId}"),
        Ask("ListBackupSelections", "BackupSelectionsList", BackupPlanId="{BackupPlanId}")),
        arn="BackupPlanArn", name="BackupPlanName"),
    Row("backup.backup_vault", "backup vault", "kms", Ask("ListBackupVaults", "BackupVaultList"), "BackupVaultName",
        arn="BackupVaultArn"),
    Row("batch.compute_environment", "Batch compute environment", "role profile vpc ec2 eks",
        Ask("DescribeComputeEnvironments", "computeEnvironments"), "computeEnvironmentName",
        arn="computeEnvironmentArn"),
    Row("batch.job_definition", "Batch job definition", "* vpc",
        Ask("DescribeJobDefinitions", "jobDefinitions", status="ACTIVE"), "jobDefinitionArn",
        arn="jobDefinitionArn", name="join(':', [jobDefinitionName, to_string(revision)])"),
    Row("cloudformation.stack", "stack", "sns", Ask("DescribeStacks", "Stacks"), "StackName", arn="StackId",
        listed="{NotificationARNs: NotificationARNs}", harm="part", is_modelled=True),
    Row("cloudfront.distribution", "CloudFront distribution", "s3 lambda elbv2 acm wafv2 route53 apigateway cloudfront",
        Ask("ListDistributions", "DistributionList.Items"), "Id",
        (Ask("GetDistributionConfig", "DistributionConfig", Id="{Id}"),),
        arn="ARN", name="Aliases.Items[0]", listed="", is_global=True),
    Row("cloudtrail.trail", "trail", "s3 sns kms role logs", Ask("DescribeTrails", "trailList"), "Name",
        arn="TrailARN", is_modelled=True),
    Row("cloudwatch.alarm", "alarm", "sns lambda autoscaling", _ALARMS, "AlarmName", arn="AlarmArn",
        listed="{AlarmActions: AlarmActions, OKActions: OKActions, InsufficientDataActions: InsufficientDataActions}",
        searched="CloudWatch alarms", harm="part"),
    Row("cloudwatch.alarm", "alarm", "*", _ALARMS, "AlarmName", arn="AlarmArn", how="watches",
        listed="[{Namespace: Namespace, Dimensions: Dimensions}, Metrics[].MetricStat.Metric]",
        searched="CloudWatch alarms", harm="maybe", is_weak=True),
    Row("codebuild.project", "CodeBuild project", "* vpc",
        Ask("ListProjects", "projects"), "id", (Ask("BatchGetProjects", "projects", names=["{id}"]),)),
    Row("codedeploy.deployment_group", "CodeDeploy group", "role sns autoscaling ecs elbv2 cloudwatch",
        Ask("ListDeploymentGroups", "deploymentGroups", applicationName="{parent.id}"), "join('/', [parent.id, id])",
        (Ask("GetDeploymentGroup", "deploymentGroupInfo", applicationName="{parent.id}", deploymentGroupName="{id}"),),
        within=Ask("ListApplications", "applications")),
    Row("codepipeline.pipeline", "pipeline", "*",
        Ask("ListPipelines", "pipelines"), "name", (Ask("GetPipeline", "pipeline", name="{name}"),)),
    Row("cognito-identity.identity_pool", "Cognito identity pool", "role",
        Ask("ListIdentityPools", "IdentityPools", MaxResults=60), "IdentityPoolId",
        (Ask("GetIdentityPoolRoles", "@", IdentityPoolId="{IdentityPoolId}"),), name="IdentityPoolName"),
    Row("cognito-idp.user_pool", "Cognito user pool", "lambda role kms ses",
        Ask("ListUserPools", "UserPools", MaxResults=60), "Id",
        (Ask("DescribeUserPool", "UserPool", UserPoolId="{Id}"),), harm="part"),
    Row("config.delivery_channel", "AWS Config delivery channel", "s3 sns kms",
        Ask("DescribeDeliveryChannels", "DeliveryChannels"), "name"),
    Row("config.configuration_recorder", "AWS Config recorder", "role",
        Ask("DescribeConfigurationRecorders", "ConfigurationRecorders"), "name", arn="arn"),
    Row("config.config_rule", "AWS Config rule", "lambda", Ask("DescribeConfigRules", "ConfigRules"), "ConfigRuleName",
        arn="ConfigRuleArn", listed="Source"),
    Row("config.resource", "resource", "* vpc", Ask("SelectResourceConfig", "Results", Expression=_RECORDS), "arn",
        within=Ask("DescribeConfigurationRecorderStatus", "ConfigurationRecordersStatus[?recording] | [:1]"), arn="arn",
        name="join(' ', [resourceType, resourceName || resourceId])", listed="configuration", harm="maybe",
        searched="AWS Config's records, if it is on,"),
    Row("dms.replication_instance", "DMS instance", "vpc kms",
        Ask("DescribeReplicationInstances", "ReplicationInstances"), "ReplicationInstanceIdentifier",
        arn="ReplicationInstanceArn"),
    Row("dms.endpoint", "DMS endpoint", "rds s3 role kms secretsmanager kinesis redshift",
        Ask("DescribeEndpoints", "Endpoints"), "EndpointIdentifier", arn="EndpointArn"),
    Row("ec2.launch_template", "launch template", "vpc ec2 profile kms",
        Ask("DescribeLaunchTemplates", "LaunchTemplates"), "LaunchTemplateId",
        (Ask("DescribeLaunchTemplateVersions", "LaunchTemplateVersions[].LaunchTemplateData",
             LaunchTemplateId="{LaunchTemplateId}",
             Versions=["{to_string(DefaultVersionNumber)}", "{to_string(LatestVersionNumber)}"]),),
        name="LaunchTemplateName", listed=""),
    Row("ec2.flow_log", "flow log", "s3 logs role firehose", Ask("DescribeFlowLogs", "FlowLogs"), "FlowLogId",
        listed="{Destination: LogDestination, LogGroupName: LogGroupName, Role: DeliverLogsPermissionArn}"),
    Row("ecr.repository", "ECR repository", "kms", Ask("DescribeRepositories", "repositories"), "repositoryName",
        arn="repositoryArn", listed="encryptionConfiguration", is_modelled=True),
    Row("ecs.service", "ECS service", "*", Ask("ListServices", "serviceArns", cluster="{parent.id}", maxResults=100),
        "id", (
        Ask("DescribeServices", "services[?status == 'ACTIVE']",
            Ask("DescribeTaskDefinition", "taskDefinition.{containers: containerDefinitions, volumes: volumes}",
                taskDefinition="{taskDefinition}"),
            cluster="{parent.id}", services=["{id}"]),),
        within=Ask("ListClusters", "clusterArns"), arn="id", listed="", how="runs a task definition that names",
        harm="maybe", is_modelled=True, linked="ecs.service"),
    Row("ecs.task_definition", "task definition", "*",
        Ask("ListTaskDefinitionFamilies", "families", status="ACTIVE"), "id",
        (Ask("DescribeTaskDefinition", "taskDefinition", taskDefinition="{id}"),), arn="taskDefinitionArn",
        harm="maybe", is_modelled=True),
    Row("efs.file_system", "EFS file system", "kms", Ask("DescribeFileSystems", "FileSystems"), "FileSystemId",
        arn="FileSystemArn"),
    Row("eks.cluster", "EKS cluster", "role kms vpc", _EKS_CLUSTERS, "id",
        (Ask("DescribeCluster", "cluster", name="{id}"),)),
    Row("eks.nodegroup", "EKS node group", "role vpc ec2 autoscaling",
        Ask("ListNodegroups", "nodegroups", clusterName="{parent.id}"), "join('/', [parent.id, id])",
        (Ask("DescribeNodegroup", "nodegroup", clusterName="{parent.id}", nodegroupName="{id}"),),
        within=_EKS_CLUSTERS),
    Row("elasticache.cache_cluster", "ElastiCache cluster", "vpc sns logs elasticache",
        Ask("DescribeCacheClusters", "CacheClusters"), "CacheClusterId", arn="ARN"),
    Row("elasticache.replication_group", "ElastiCache replication group", "kms logs",
        Ask("DescribeReplicationGroups", "ReplicationGroups"), "ReplicationGroupId", arn="ARN"),
    Row("elb.load_balancer", "classic load balancer", "vpc ec2 acm",
        Ask("DescribeLoadBalancers", "LoadBalancerDescriptions"), "LoadBalancerName", harm="part"),
    Row("elbv2.load_balancer", "load balancer", "s3 acm cognito-idp", Ask("DescribeLoadBalancers", "LoadBalancers"),
        "LoadBalancerArn", (
        Ask("DescribeLoadBalancerAttributes",
            "{AccessLogsBucket: Attributes[?Key == 'access_logs.s3.enabled' && Value == 'true']"
            " && Attributes[?Key == 'access_logs.s3.bucket'].Value}", LoadBalancerArn="{LoadBalancerArn}"),
        Ask("DescribeListeners",
            "Listeners[].{Certificates: Certificates, SignIn: DefaultActions[].AuthenticateCognitoConfig}",
            LoadBalancerArn="{LoadBalancerArn}")),
        arn="LoadBalancerArn", name="LoadBalancerName", listed="", harm="part", is_modelled=True, is_weak=True),
    Row("emr.cluster", "EMR cluster", "role profile s3 vpc kms",
        Ask("ListClusters", "Clusters", ClusterStates=["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]), "Id",
        (Ask("DescribeCluster", "Cluster", ClusterId="{Id}"),), arn="ClusterArn"),
    Row("events.rule", "event rule", "* vpc", Ask("ListRules", "Rules", EventBusName="{parent.Name}"),
        "parent.Name == 'default' && Name || join('/', [parent.Name, Name])",
        (Ask("ListTargetsByRule", "{Targets: Targets}", Rule="{Name}", EventBusName="{parent.Name}"),),
        within=Ask("ListEventBuses", "EventBuses"), is_modelled=True, linked="events.rule"),
    Row("firehose.delivery_stream", "Firehose stream", "s3 role kms lambda logs vpc kinesis opensearch redshift",
        Ask("ListDeliveryStreams", "DeliveryStreamNames", Limit=10_000), "id",
        (Ask("DescribeDeliveryStream", "DeliveryStreamDescription", DeliveryStreamName="{id}"),),
        arn="DeliveryStreamARN"),
    Row("glue.job", "Glue job", "*", Ask("GetJobs", "Jobs"), "Name",
        listed="merge(@, {Command: `null`, ScriptLocation: Command.ScriptLocation})"),
    Row("glue.crawler", "Glue crawler", "role s3 sqs dynamodb glue", Ask("GetCrawlers", "Crawlers"), "Name",
        listed="merge(@, {LastCrawl: `null`, DynamoDBTable: Targets.DynamoDBTargets[].Path})"),
    Row("iam.role", "role", "*", Ask("GetAccountAuthorizationDetails", "RoleDetailList", Filter=["Role"]), "RoleName",
        listed="RolePolicyList[].PolicyDocument", searched="roles' inline policies", how=_GRANTED, harm="maybe",
        is_global=True, is_modelled=True, is_weak=True),
    Row("iam.policy", "policy", "*",
        Ask("GetAccountAuthorizationDetails", "Policies[?AttachmentCount > `0`]", Filter=["LocalManagedPolicy"]), "Arn",
        name="PolicyName", listed="PolicyVersionList[?IsDefaultVersion].Document", searched="attached policies",
        how="grants access to", harm="maybe", is_global=True, is_modelled=True, is_weak=True),
    Row("iot.topic_rule", "IoT rule", "role lambda sqs sns s3 dynamodb kinesis firehose",
        Ask("ListTopicRules", "rules"), "ruleName", (Ask("GetTopicRule", "rule", ruleName="{ruleName}"),),
        arn="ruleArn"),
    Row("kafka.cluster", "MSK cluster", "vpc kms s3 logs", Ask("ListClustersV2", "ClusterInfoList"), "ClusterArn",
        arn="ClusterArn", name="ClusterName"),
    Row("kinesis.stream", "Kinesis stream", "kms", Ask("ListStreams", "StreamNames"), "id",
        (Ask("DescribeStreamSummary", "StreamDescriptionSummary", StreamName="{id}"),), arn="StreamARN"),
    Row("lambda.function", "function", "*", _FUNCTIONS, "FunctionName", arn="FunctionArn", is_modelled=True,
        listed="merge(@, {LoggingConfig: `null`})", linked="lambda.function"),  # Lambda makes a missing log group again
    Row("lambda.function", "function", "sqs sns lambda s3 events", _FUNCTIONS, "FunctionName",
        (Ask("ListFunctionEventInvokeConfigs", "FunctionEventInvokeConfigs[].DestinationConfig",
             FunctionName="{FunctionName}"),),
        arn="FunctionArn", listed="", searched="functions' destinations", how="sends its results or failures to",
        harm="part", is_modelled=True),
    Row("lambda.function", "function", "* vpc", _FUNCTIONS, "FunctionName", (
        Ask("ListAliases", _ALIASED,
            Ask("GetFunctionConfiguration", "{Alias: merge(@, {LoggingConfig: `null`})}",
                FunctionName="{parent.FunctionName}", Qualifier="{id}"),
            FunctionName="{FunctionName}"),),
        arn="FunctionArn", listed="", searched="functions' aliases", how="has an alias for a version that names",
        harm="maybe", is_modelled=True),
    Row("lambda.event_source_mapping", "event source mapping", "sqs kinesis kafka mq", _MAPPINGS, "UUID",
        name=_OF_FUNCTION, listed="{EventSourceArn: EventSourceArn}", linked="lambda.function"),
    Row("lambda.event_source_mapping", "event source mapping", "sqs sns s3 secretsmanager", _MAPPINGS, "UUID",
        name=_OF_FUNCTION, listed="[DestinationConfig, SourceAccessConfigurations]"),
    Row("logs.log_group", "log group", "kinesis firehose", Ask("DescribeLogGroups", "logGroups"), "logGroupName",
        (Ask("DescribeSubscriptionFilters", "subscriptionFilters[].{destinationArn: destinationArn, roleArn: roleArn}",
             logGroupName="{logGroupName}"),),
        listed="", searched="log groups' subscriptions", harm="part", is_modelled=True),
    Row("mq.broker", "MQ broker", "vpc kms", Ask("ListBrokers", "BrokerSummaries"), "BrokerId",
        (Ask("DescribeBroker", "@", BrokerId="{BrokerId}"),), arn="BrokerArn", name="BrokerName"),
    Row("opensearch.domain", "OpenSearch domain", "vpc kms role logs cognito-idp acm",
        Ask("ListDomainNames", "DomainNames"), "DomainName",
        (Ask("DescribeDomain", "DomainStatus", DomainName="{DomainName}"),)),
    Row("pipes.pipe", "pipe", "* vpc", Ask("ListPipes", "Pipes"), "Name",
        (Ask("DescribePipe", "@", Name="{Name}"),)),
    Row("rds.cluster", "database cluster", "role kms", Ask("DescribeDBClusters", "DBClusters"), "DBClusterIdentifier",
        arn="DBClusterArn", listed=_RDS_EXTRAS, harm="part", is_modelled=True),
    Row("rds.instance", "database", "role kms", Ask("DescribeDBInstances", "DBInstances"), "DBInstanceIdentifier",
        arn="DBInstanceArn", listed=_RDS_EXTRAS, harm="part", is_modelled=True),
    Row("rds.event_subscription", "RDS event subscription", "sns",
        Ask("DescribeEventSubscriptions", "EventSubscriptionsList"), "CustSubscriptionId", arn="EventSubscriptionArn",
        listed="{Topic: SnsTopicArn}"),
    Row("rds.db_proxy", "RDS proxy", "role secretsmanager vpc rds", Ask("DescribeDBProxies", "DBProxies"),
        "DBProxyName", (Ask("DescribeDBProxyTargets", "Targets", DBProxyName="{DBProxyName}"),), arn="DBProxyArn"),
    Row("redshift.cluster", "Redshift cluster", "role kms vpc redshift", Ask("DescribeClusters", "Clusters"),
        "ClusterIdentifier"),
    EXPLORER,
    Row("route53.record", "DNS record", "cloudfront elasticache elb opensearch rds redshift",
        Ask("ListResourceRecordSets", "ResourceRecordSets[?AliasTarget || Type == 'CNAME']",
            HostedZoneId="{parent.Id}"),
        "join(' ', [parent.Id, Name, Type, SetIdentifier || ''])", within=Ask("ListHostedZones", "HostedZones"),
        listed="{Target: [AliasTarget.DNSName, ResourceRecords[].Value]}", how="points at", is_global=True,
        linked="route53.record", is_weak=True),
    Row("s3.bucket", "bucket", "sqs sns lambda", _BUCKETS, "Name",
        (Ask("GetBucketNotificationConfiguration",
             "[TopicConfigurations, QueueConfigurations, LambdaFunctionConfigurations]", Bucket="{Name}"),),
        listed="", searched="buckets' notifications", how="sends its events to", harm="part", is_modelled=True),
    Row("s3.bucket", "bucket", "kms", _BUCKETS, "Name",
        (Ask("GetBucketEncryption", "ServerSideEncryptionConfiguration", Bucket="{Name}"),),
        listed="", searched="buckets' encryption", how="is encrypted with", is_modelled=True),
    Row("s3.bucket", "bucket", "s3", _BUCKETS, "Name", (Ask("GetBucketLogging", "LoggingEnabled", Bucket="{Name}"),),
        listed="", searched="buckets' access logs", how="writes its access logs to", harm="part", is_modelled=True,
        is_weak=True),
    Row("s3.bucket", "bucket", "s3 role kms", _BUCKETS, "Name",
        (Ask("GetBucketReplication", "ReplicationConfiguration", Bucket="{Name}"),),
        listed="", searched="buckets' replication", how="is replicated by means of", harm="part", is_modelled=True,
        is_weak=True),
    Row("sagemaker.model", "SageMaker model", "role s3 ecr vpc", Ask("ListModels", "Models"), "ModelName",
        (Ask("DescribeModel", "@", ModelName="{ModelName}"),), arn="ModelArn"),
    Row("sagemaker.notebook_instance", "SageMaker notebook", "role kms vpc",
        Ask("ListNotebookInstances", "NotebookInstances"), "NotebookInstanceName",
        (Ask("DescribeNotebookInstance", "@", NotebookInstanceName="{NotebookInstanceName}"),),
        arn="NotebookInstanceArn"),
    Row("scheduler.schedule", "schedule", "* vpc", Ask("ListSchedules", "Schedules"), "Arn",
        (Ask("GetSchedule", "@", Name="{Name}", GroupName="{GroupName}"),)),
    Row("ses.receipt_rule", "SES receipt rule", "s3 sns lambda kms role", Ask("DescribeActiveReceiptRuleSet", "Rules"),
        "Name", listed="Actions"),
    Row("sns.subscription", "subscription", "sqs lambda firehose", Ask("ListSubscriptions", "Subscriptions"),
        "SubscriptionArn", name="join(' ', ['to', TopicArn])", listed="{Endpoint: Endpoint}", linked="sns.topic"),
    Row("ssm.parameter", "SSM parameter", "kms",
        Ask("DescribeParameters", "Parameters", MaxResults=50,
            ParameterFilters=[{"Key": "Type", "Values": ["SecureString"]}]), "Name", listed="{KeyId: KeyId}"),
    Row("stepfunctions.state_machine", "state machine", "* vpc", Ask("ListStateMachines", "stateMachines"), "name",
        (Ask("DescribeStateMachine", "@", stateMachineArn="{stateMachineArn}"),), arn="stateMachineArn"),
    Row("synthetics.canary", "canary", "role s3 vpc", Ask("DescribeCanaries", "Canaries"), "Name",
        listed="merge(@, {ArtifactBucket: ArtifactS3Location})"),
    Row("transfer.server", "Transfer server", "role lambda vpc acm", Ask("ListServers", "Servers"), "ServerId",
        (Ask("DescribeServer", "Server", ServerId="{ServerId}"),)),
    Row("wafv2.logging_configuration", "WAF log", "s3 logs firehose",
        Ask("ListLoggingConfigurations", "LoggingConfigurations", Scope="REGIONAL"), "ResourceArn",
        listed="{LogDestinationConfigs: LogDestinationConfigs}", searched="regional web ACLs' logs"),
]
# fmt: on

# No row can name these. AWS tracks their users itself, or a link finds them.
_UNNAMED = (
    "aws.caller aws.resource cloudformation.resource cloudformation.stack dynamodb.backup ec2.address "
    "ec2.internet_gateway ec2.network_interface ec2.volume ec2.vpc events.rule events.target iam.access_key iam.group "
    "iam.policy iam.user lambda.event_source_mapping logs.filter rds.cluster_snapshot rds.snapshot rds.subnet_group "
    "route53.hosted_zone s3.object sns.subscription"
)
_TOPICS = {
    "ec2.security_group": "vpc",
    "ec2.subnet": "vpc",
    "iam.instance_profile": "profile",
    "iam.role": "role",
    **dict.fromkeys(_UNNAMED.split(), ""),
}


def topic_of(thing: Thing) -> str:
    """Return the word by which rows say that they can name such a resource. It is usually the service."""
    return _TOPICS.get(thing.kind.label, thing.kind.label.partition(".")[0])
