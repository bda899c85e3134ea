"""One resource in each indexed service that moto can make, naming a role, key, bucket, topic, queue or function."""

import json
from types import SimpleNamespace

from tests.support.aws import ACCOUNT, call

_URI = "arn:aws:apigateway:us-east-1:lambda:path/2015-03-31/functions/{}/invocations"
_OTHER = f"arn:aws:iam::{ACCOUNT}:role/other"


def targets(live):
    """Make what the cases name. Gives their names, and the step that deletes each."""
    live.bucket("acme-data")
    vpc, subnets = live.network()
    it = SimpleNamespace(
        bucket="acme-data",
        role=live.role(),
        key=live.kms.create_key()["KeyMetadata"]["Arn"],
        topic=live.sns.create_topic(Name="news")["TopicArn"],
        function=live.function(),
        group=live.group(VpcId=vpc),
        subnets=subnets,
        vpc=vpc,
    )
    it.url, it.queue = live.queue()
    return it, {
        "bucket": call("s3:DeleteBucket", Bucket=it.bucket),
        "role": call("iam:DeleteRole", RoleName="worker"),
        "key": call("kms:ScheduleKeyDeletion", KeyId=it.key),
        "topic": call("sns:DeleteTopic", TopicArn=it.topic),
        "queue": call("sqs:DeleteQueue", QueueUrl=it.url),
        "function": call("lambda:DeleteFunction", FunctionName="mailer"),
        "group": call("ec2:DeleteSecurityGroup", GroupId=it.group),
    }


def _rest_api(aws, it):
    api = aws.create_rest_api(name="x")
    at = {"restApiId": api["id"], "resourceId": aws.get_resources(restApiId=api["id"])["items"][0]["id"]}
    aws.put_method(**at, httpMethod="GET", authorizationType="NONE")
    aws.put_integration(
        **at, httpMethod="GET", type="AWS_PROXY", integrationHttpMethod="POST", uri=_URI.format(it.function)
    )


def _pipeline(aws, it):
    kind = {"category": "Source", "owner": "AWS", "provider": "S3", "version": "1"}
    stages = [{"name": name, "actions": [{"name": name, "actionTypeId": kind}]} for name in "ab"]
    store = {"type": "S3", "location": it.bucket}
    aws.create_pipeline(pipeline={"name": "x", "roleArn": it.pipeline_role, "artifactStore": store, "stages": stages})


def _distribution(aws, it):
    origin = {
        "Id": "o",
        "DomainName": f"{it.bucket}.s3.us-east-1.amazonaws.com",
        "S3OriginConfig": {"OriginAccessIdentity": ""},
    }
    behaviour = {"TargetOriginId": "o", "ViewerProtocolPolicy": "allow-all"}
    made = {"CallerReference": "x", "Comment": "", "Enabled": True, "DefaultCacheBehavior": behaviour}
    aws.create_distribution(DistributionConfig=made | {"Origins": {"Quantity": 1, "Items": [origin]}})


def _deployment_group(aws, it):
    aws.create_application(applicationName="app", computePlatform="Server")
    aws.create_deployment_group(applicationName="app", deploymentGroupName="x", serviceRoleArn=it.role)


def _receipt_rule(aws, it):
    aws.create_receipt_rule_set(RuleSetName="all")
    aws.create_receipt_rule(RuleSetName="all", Rule={"Name": "x", "Actions": [{"SNSAction": {"TopicArn": it.topic}}]})
    aws.set_active_receipt_rule_set(RuleSetName="all")


def _replication(aws, it):
    aws.create_bucket(Bucket="source")
    aws.put_bucket_versioning(Bucket="source", VersioningConfiguration={"Status": "Enabled"})
    rule = {"Status": "Enabled", "Prefix": "", "Destination": {"Bucket": f"arn:aws:s3:::{it.bucket}"}}
    aws.put_bucket_replication(Bucket="source", ReplicationConfiguration={"Role": _OTHER, "Rules": [rule]})


def _granted(aws, it):
    allowed = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": it.queue}
    aws.put_role_policy(
        RoleName="pipeline",
        PolicyName="x",
        PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [allowed]}),
    )


def _machine(it):
    send = {"Type": "Task", "Resource": "arn:aws:states:::sqs:sendMessage", "Parameters": {"QueueUrl": it.url}}
    return json.dumps({"StartAt": "Tags", "States": {"Tags": send | {"End": True}}})


# By the dependent's type: the target that it names, and how to make it with its service's client.
# fmt: off
CASES = {
    "apigateway.rest_api": ("function", _rest_api),
    "apigatewayv2.api": ("function", lambda aws, it: aws.create_integration(
        ApiId=aws.create_api(Name="x", ProtocolType="HTTP")["ApiId"], IntegrationType="AWS_PROXY",
        IntegrationUri=it.function)),
    "appsync.graphql_api": ("function", lambda aws, it: aws.create_graphql_api(
        name="x", authenticationType="AWS_LAMBDA", lambdaAuthorizerConfig={"authorizerUri": it.function})),
    "athena.work_group": ("bucket", lambda aws, it: aws.create_work_group(
        Name="x", Configuration={"ResultConfiguration": {"OutputLocation": f"s3://{it.bucket}/results/"}})),
    "autoscaling.launch_configuration": ("group", lambda aws, it: aws.create_launch_configuration(
        LaunchConfigurationName="x", ImageId="ami-12345678", InstanceType="t3.small", SecurityGroups=[it.group])),
    "backup.backup_vault": ("key", lambda aws, it: aws.create_backup_vault(
        BackupVaultName="xx", EncryptionKeyArn=it.key)),
    "batch.job_definition": ("role", lambda aws, it: aws.register_job_definition(
        jobDefinitionName="x", type="container",
        containerProperties={"image": "x", "vcpus": 1, "memory": 128, "jobRoleArn": it.role})),
    "cloudformation.stack": ("topic", lambda aws, it: aws.create_stack(
        StackName="x", TemplateBody='{"Resources": {}}', NotificationARNs=[it.topic])),
    "cloudfront.distribution": ("bucket", _distribution),
    "cloudtrail.trail": ("bucket", lambda aws, it: aws.create_trail(Name="audit", S3BucketName=it.bucket)),
    "cloudwatch.alarm": ("topic", lambda aws, it: aws.put_metric_alarm(
        AlarmName="x", Namespace="x", MetricName="x", Statistic="Sum", Period=60, EvaluationPeriods=1, Threshold=1,
        ComparisonOperator="GreaterThanThreshold", AlarmActions=[it.topic])),
    "codebuild.project": ("bucket", lambda aws, it: aws.create_project(
        name="build", source={"type": "S3", "location": f"{it.bucket}/source.zip"}, artifacts={"type": "NO_ARTIFACTS"},
        environment={"type": "LINUX_CONTAINER", "image": "x", "computeType": "BUILD_GENERAL1_SMALL"},
        serviceRole=f"arn:aws:iam::{ACCOUNT}:role/service-role/other")),
    "codedeploy.deployment_group": ("role", _deployment_group),
    "codepipeline.pipeline": ("bucket", _pipeline),
    "cognito-idp.user_pool": ("function", lambda aws, it: aws.create_user_pool(
        PoolName="x", LambdaConfig={"PreSignUp": it.function})),
    "config.configuration_recorder": ("role", lambda aws, it: aws.put_configuration_recorder(
        ConfigurationRecorder={"name": "x", "roleARN": it.role})),
    "config.delivery_channel": ("bucket", lambda aws, it: aws.put_delivery_channel(
        DeliveryChannel={"name": "x", "s3BucketName": it.bucket})),
    "dms.endpoint": ("key", lambda aws, it: aws.create_endpoint(
        EndpointIdentifier="x", EndpointType="source", EngineName="mysql", KmsKeyId=it.key)),
    "ec2.flow_log": ("bucket", lambda aws, it: aws.create_flow_logs(
        ResourceIds=[it.vpc], ResourceType="VPC", TrafficType="ALL", LogDestinationType="s3",
        LogDestination=f"arn:aws:s3:::{it.bucket}")),
    "ec2.launch_template": ("group", lambda aws, it: aws.create_launch_template(
        LaunchTemplateName="web", LaunchTemplateData={"SecurityGroupIds": [it.group]})),
    "ecr.repository": ("key", lambda aws, it: aws.create_repository(
        repositoryName="app", encryptionConfiguration={"encryptionType": "KMS", "kmsKey": it.key})),
    "ecs.task_definition": ("role", lambda aws, it: aws.register_task_definition(
        family="x", taskRoleArn=it.role, containerDefinitions=[{"name": "x", "image": "x", "memory": 128}])),
    "efs.file_system": ("key", lambda aws, it: aws.create_file_system(Encrypted=True, KmsKeyId=it.key)),
    "eks.cluster": ("role", lambda aws, it: aws.create_cluster(name="x", roleArn=it.role, resourcesVpcConfig={})),
    "eks.nodegroup": ("role", lambda aws, it: aws.create_nodegroup(
        clusterName="x", nodegroupName="x", nodeRole=it.role, subnets=it.subnets)),
    "emr.cluster": ("role", lambda aws, it: aws.run_job_flow(
        Name="x", ServiceRole="worker", JobFlowRole="other",
        Instances={"MasterInstanceType": "m5.large", "InstanceCount": 1, "KeepJobFlowAliveWhenNoSteps": True})),
    "firehose.delivery_stream": ("bucket", lambda aws, it: aws.create_delivery_stream(
        DeliveryStreamName="x",
        ExtendedS3DestinationConfiguration={"RoleARN": _OTHER, "BucketARN": f"arn:aws:s3:::{it.bucket}"})),
    "glue.crawler": ("bucket", lambda aws, it: aws.create_crawler(
        Name="x", Role=_OTHER, Targets={"S3Targets": [{"Path": f"s3://{it.bucket}/raw"}]})),
    "glue.job": ("role", lambda aws, it: aws.create_job(Name="x", Role="worker", Command={"Name": "glueetl"})),
    "iam.role": ("queue", _granted),
    "iot.topic_rule": ("queue", lambda aws, it: aws.create_topic_rule(ruleName="x", topicRulePayload={
        "sql": "SELECT * FROM 'x'", "actions": [{"sqs": {"roleArn": _OTHER, "queueUrl": it.url}}]})),
    "kafka.cluster": ("key", lambda aws, it: aws.create_cluster(
        ClusterName="x", KafkaVersion="3.6.0", NumberOfBrokerNodes=2,
        BrokerNodeGroupInfo={"ClientSubnets": it.subnets, "InstanceType": "kafka.m5.large"},
        EncryptionInfo={"EncryptionAtRest": {"DataVolumeKMSKeyId": it.key}})),
    "kinesis.stream": ("key", lambda aws, it: (
        aws.create_stream(StreamName="x", ShardCount=1),
        aws.start_stream_encryption(StreamName="x", EncryptionType="KMS", KeyId=it.key))),
    "lambda.function": ("topic", lambda aws, it: aws.put_function_event_invoke_config(
        FunctionName="mailer", DestinationConfig={"OnFailure": {"Destination": it.topic}})),
    "mq.broker": ("key", lambda aws, it: aws.create_broker(
        BrokerName="x", DeploymentMode="SINGLE_INSTANCE", EngineType="ACTIVEMQ", HostInstanceType="mq.t3.micro",
        PubliclyAccessible=False, Users=[], EncryptionOptions={"KmsKeyId": it.key, "UseAwsOwnedKey": False})),
    "opensearch.domain": ("key", lambda aws, it: aws.create_domain(
        DomainName="search", EncryptionAtRestOptions={"Enabled": True, "KmsKeyId": it.key})),
    "pipes.pipe": ("queue", lambda aws, it: aws.create_pipe(
        Name="x", Source=it.queue, Target=it.topic, RoleArn=_OTHER)),
    "rds.db_proxy": ("role", lambda aws, it: aws.create_db_proxy(
        DBProxyName="x", EngineFamily="MYSQL", Auth=[], RoleArn=it.role, VpcSubnetIds=it.subnets)),
    "rds.event_subscription": ("topic", lambda aws, it: aws.create_event_subscription(
        SubscriptionName="x", SnsTopicArn=it.topic)),
    "rds.instance": ("role", lambda aws, it: aws.create_db_instance(
        DBInstanceIdentifier="x", DBInstanceClass="db.t3.micro", Engine="postgres", MonitoringInterval=60,
        MonitoringRoleArn=it.role)),
    "redshift.cluster": ("role", lambda aws, it: aws.create_cluster(
        ClusterIdentifier="x", NodeType="ra3.large", MasterUsername="worker", MasterUserPassword="Made-up-1",
        IamRoles=[it.role])),
    "s3.bucket": ("bucket", _replication),
    "sagemaker.model": ("role", lambda aws, it: aws.create_model(ModelName="x", ExecutionRoleArn=it.role)),
    "scheduler.schedule": ("queue", lambda aws, it: aws.create_schedule(
        Name="x", ScheduleExpression="rate(1 day)", FlexibleTimeWindow={"Mode": "OFF"},
        Target={"Arn": it.queue, "RoleArn": _OTHER})),
    "ses.receipt_rule": ("topic", _receipt_rule),
    "ssm.parameter": ("key", lambda aws, it: aws.put_parameter(Name="x", Value="x", Type="SecureString", KeyId=it.key)),
    "stepfunctions.state_machine": ("queue", lambda aws, it: aws.create_state_machine(
        name="x", roleArn=_OTHER, definition=_machine(it))),
    "synthetics.canary": ("role", lambda aws, it: aws.create_canary(
        Name="x", Code={"Handler": "x.handler"}, ArtifactS3Location="s3://other/x", ExecutionRoleArn=it.role,
        Schedule={"Expression": "rate(1 hour)"}, RuntimeVersion="syn-nodejs-puppeteer-9.0")),
    "transfer.server": ("role", lambda aws, it: aws.create_server(LoggingRole=it.role)),
    "wafv2.logging_configuration": ("bucket", lambda aws, it: aws.put_logging_configuration(LoggingConfiguration={
        "ResourceArn": f"arn:aws:wafv2:us-east-1:{ACCOUNT}:regional/webacl/x/1",
        "LogDestinationConfigs": [f"arn:aws:s3:::{it.bucket}"]})),
}
# fmt: on
