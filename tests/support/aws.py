"""The live side of AWS tests: a server that the daemon reaches through a relay, which records and can misbehave."""

import base64
import io
import json
import re
import zipfile
from functools import cache

from foreshow.demo import aws_server
from tests.support.daemon import step

ACCOUNT = "123456789012"
_session = cache(aws_server.new_session)


@cache
def _client(service, port, region):
    return aws_server.client(service, port, region, _session())


def call(name, id=None, region=None, /, **params):
    service, operation = name.split(":")
    return step("aws.call", "prod", id, service=service, operation=operation, params=params, region=region)


def read(daemon, name, **params):
    service, operation = name.split(":")
    asked = {"service": service, "operation": operation, "cursor": params.pop("cursor", None), "params": params}
    return daemon.call("POST", "/v1/reads", daemon.agent, step("aws.read", "prod", **asked))


def monthly(plan):
    return sum(each["amount"]["minor"] * (1 if each["direction"] == "out" else -1) for each in effects(plan, "money"))


def ref(source, field):
    return {"from_step": source, "field": field}


def policy(action="s3:GetObject", resource="*", principal=None, effect="Allow", **more):
    statement = {"Effect": effect, "Action": action, "Resource": resource, "Principal": principal, **more}
    return json.dumps({"Version": "2012-10-17", "Statement": [{k: v for k, v in statement.items() if v}]})


def trust(service="lambda.amazonaws.com"):
    return policy("sts:AssumeRole", None, {"Service": service})


def port(number, cidr="0.0.0.0/0"):
    return [{"IpProtocol": "tcp", "FromPort": number, "ToPort": number, "IpRanges": [{"CidrIp": cidr}]}]


def code():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("main.py", "def run(event, context): pass")
    return archive.getvalue()


def blob(data):
    return {"base64": base64.b64encode(data).decode()}


def effects(plan, kind="resource", **fields):
    listed = plan["receipt"]["did"] if plan["receipt"] else plan["rehearsal"]["would"]
    return [each for each in listed if each["kind"] == kind and all(each.get(k) == v for k, v in fields.items())]


def names(plan, kind="resource", **fields):
    return sorted(each["name"] for each in effects(plan, kind, **fields))


def planned(plan, place=0):
    return plan["rehearsal"]["planned"][place]


def way_back_check(plan):
    return next(each for each in plan["rehearsal"]["checks"] if each["name"] == "way_back")


def error(code, status=403, message="No."):
    """One body that botocore's XML parsers all read, unless the request is JSON."""

    def reply(seen):
        if seen.headers.get("X-Amz-Target") or (seen.path.startswith("/20") and "hostedzone" not in seen.path):
            return status, {"x-amzn-errortype": code}, json.dumps({"__type": code, "message": message}).encode()
        inner = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        wrapped = (
            f"<Response><Errors>{inner}</Errors></Response>"
            if "/ec2/" in seen.headers["Authorization"]
            else f"<ErrorResponse>{inner}</ErrorResponse>"
        )
        return status, {}, (wrapped if seen.body.startswith(b"Action=") else inner).encode()

    return reply


class Live:
    """Sets things up behind the daemon's back, as a person would by hand."""

    def __init__(self, port):
        self.port = port

    def __getattr__(self, service):
        return self.client(service.rstrip("_"))

    def client(self, service, region="us-east-1"):
        return _client(service, self.port, region)

    def bucket(self, name="data", versioned=False, locked=False, **objects):
        self.s3.create_bucket(Bucket=name, **({"ObjectLockEnabledForBucket": True} if locked else {}))
        if versioned:
            self.s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
        return {
            key: self.s3.put_object(Bucket=name, Key=key, Body=body).get("VersionId") for key, body in objects.items()
        }

    def account_blocks(self, **settings):
        control = self.client("s3control")
        # botocore would put the account's id in front of the host.
        control.meta.events.register_first("request-created", self._stay, unique_id="stay")
        control.put_public_access_block(AccountId=ACCOUNT, PublicAccessBlockConfiguration=settings)

    def _stay(self, request, **_):
        request.url = request.url.replace(f"//{ACCOUNT}.", "//")

    def queue(self, name="orders", **attributes):
        url = self.sqs.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        return url, self.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]

    def role(self, name="worker"):
        return self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust())["Role"]["Arn"]

    def function(self, name="mailer", role=None, source=None, **more):
        made = {"Runtime": "python3.12", "Handler": "main.run", "Code": {"ZipFile": code()}}
        arn = self.lambda_.create_function(FunctionName=name, Role=role or self.role(f"{name}-role"), **made, **more)[
            "FunctionArn"
        ]
        if source:
            self.lambda_.create_event_source_mapping(FunctionName=name, EventSourceArn=source)
        return arn

    def network(self):
        vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        made = (
            self.ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{n}.0/24", AvailabilityZone=f"us-east-1{zone}")
            for n, zone in enumerate("ab")
        )
        return vpc, [each["Subnet"]["SubnetId"] for each in made]

    def group(self, name="web", **more):
        return self.ec2.create_security_group(GroupName=name, Description=name, **more)["GroupId"]

    def instance(self, **more):
        launch = {"ImageId": "ami-12345678", "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1}
        return self.ec2.run_instances(**launch | more)["Instances"][0]["InstanceId"]

    def state(self, instance):
        return self.ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]["State"]["Name"]

    def volume(self, attached_to=None, **more):
        zone = "us-east-1a"
        if attached_to:
            zone = self.ec2.describe_instances(InstanceIds=[attached_to])["Reservations"][0]["Instances"][0][
                "Placement"
            ]["AvailabilityZone"]
        volume = self.ec2.create_volume(Size=50, AvailabilityZone=zone, **more)["VolumeId"]
        if attached_to:
            self.ec2.attach_volume(VolumeId=volume, InstanceId=attached_to, Device="/dev/sdf")
        return volume

    def balancer(self, **more):
        """Gives it, and the target group that its listener forwards to."""
        vpc, subnets = self.network()
        groups = [self.group(VpcId=vpc)]
        made = self.elbv2.create_load_balancer(Name="front", Subnets=subnets, SecurityGroups=groups, **more)[
            "LoadBalancers"
        ][0]
        group = self.elbv2.create_target_group(Name="web", Protocol="HTTP", Port=80, VpcId=vpc)["TargetGroups"][0][
            "TargetGroupArn"
        ]
        actions = [{"Type": "forward", "TargetGroupArn": group}]
        self.elbv2.create_listener(
            LoadBalancerArn=made["LoadBalancerArn"], Protocol="HTTP", Port=80, DefaultActions=actions
        )
        return made, group

    def database(self, name="orders", **more):
        made = {"DBInstanceClass": "db.m5.large", "Engine": "postgres", "AllocatedStorage": 100}
        login = {"MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
        return self.rds.create_db_instance(DBInstanceIdentifier=name, **made | login | more)["DBInstance"]

    def cluster(self, name="shop"):
        login = {"MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
        self.rds.create_db_cluster(DBClusterIdentifier=name, Engine="aurora-postgresql", **login)
        self.rds.create_db_instance(
            DBInstanceIdentifier=f"{name}-1",
            DBClusterIdentifier=name,
            Engine="aurora-postgresql",
            DBInstanceClass="db.r5.large",
        )

    def table(self, name="carts", **more):
        keys = {
            "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
        }
        return self.dynamodb.create_table(TableName=name, BillingMode="PAY_PER_REQUEST", **keys, **more)[
            "TableDescription"
        ]

    def zone(self, **records):
        zone = self.route53.create_hosted_zone(Name="acme.example", CallerReference="z")["HostedZone"]["Id"]
        for name, value in records.items():
            self.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch=record("CREATE", name, value))
        return zone

    def service(self, name="api", count=2, container=None, **task):
        self.ecs.create_cluster(clusterName="prod")
        self.ecs.register_task_definition(
            family=name,
            containerDefinitions=[{"name": name, "image": name, "memory": 128, **(container or {})}],
            **task,
        )
        self.ecs.create_service(cluster="prod", serviceName=name, taskDefinition=name, desiredCount=count)

    def fleet(self, size=2):
        self.autoscaling.create_launch_configuration(
            LaunchConfigurationName="web", ImageId="ami-12345678", InstanceType="t3.small"
        )
        self.autoscaling.create_auto_scaling_group(
            AutoScalingGroupName="web",
            LaunchConfigurationName="web",
            MinSize=0,
            MaxSize=4,
            DesiredCapacity=size,
            AvailabilityZones=["us-east-1a"],
        )
        return [
            each["InstanceId"]
            for each in self.autoscaling.describe_auto_scaling_groups()["AutoScalingGroups"][0]["Instances"]
        ]

    def stack(self, protected=False, **more):
        bucket = {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "data"}, **more}
        self.cloudformation.create_stack(
            StackName="app",
            TemplateBody=json.dumps({"Resources": {"Data": bucket}}),
            EnableTerminationProtection=protected,
        )


def record(action, name, value):
    kind = "A" if re.fullmatch(r"[\d.]+", value) else "CNAME"
    records = {"Name": f"{name}.acme.example", "Type": kind, "TTL": 60, "ResourceRecords": [{"Value": value}]}
    return {"Changes": [{"Action": action, "ResourceRecordSet": records}]}
