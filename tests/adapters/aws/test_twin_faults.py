"""Calls that AWS takes and moto does not. Each still gets its preview."""

import json

from tests.support.aws import call, effects, policy
from tests.support.daemon import codes

LAUNCH = {"ImageId": "ami-12345678", "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1}
LOGIN = {"MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
DATABASE = {"DBInstanceIdentifier": "a", "DBInstanceClass": "db.m5.large", "AllocatedStorage": 100, **LOGIN}


def disk(**mapping):
    return call("ec2:RunInstances", **LAUNCH, BlockDeviceMappings=[{"DeviceName": "/dev/xvda", **mapping}])


def test_valid_calls_are_not_blocked(daemon, live):
    vpc, _ = live.network()
    group, topic, (_, queue) = live.group(VpcId=vpc), live.sns.create_topic(Name="news")["TopicArn"], live.queue()
    live.bucket(), live.role()
    many = [{"CidrIp": f"10.0.{n}.0/24"} for n in range(80)]
    trust = policy(["sts:AssumeRole", "sts:SetSourceIdentity"], None, {"Service": "lambda.amazonaws.com"})
    wildcard = {"FilterPolicy": json.dumps({"name": [{"wildcard": "*.png"}]})}
    steps = [
        disk(Ebs={"VolumeType": "io2", "Iops": 5000, "VolumeSize": 100}),
        disk(Ebs={"VolumeType": "gp3"}),
        disk(DeviceName="/dev/sdb", VirtualName="ephemeral0"),
        call("ec2:CreateTags", Resources=[vpc], Tags=[{"Key": "reviewed"}]),
        call("ec2:CreateVolume", AvailabilityZoneId="use1-az1", Size=100),
        call("ec2:CreateSubnet", VpcId=vpc, CidrBlock="10.0.9.0/24", AvailabilityZone="us-east-1-bos-1a"),
        *(
            call("ec2:AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=[each])
            for each in (
                {"IpProtocol": "50", "IpRanges": many[:1]},
                {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 1, "IpRanges": many},
            )
        ),
        call("iam:CreatePolicy", PolicyName="a", PolicyDocument=policy("s3:*", "arn:aws:s3:us-east-1:*:job/*")),
        call("iam:CreatePolicy", PolicyName="b", PolicyDocument=policy("iam:Get*", "arn:aws:iam::*:root")),
        call("iam:UpdateAssumeRolePolicy", RoleName="worker", PolicyDocument=trust),
        call("kms:CreateKey", KeySpec="ML_DSA_65", KeyUsage="SIGN_VERIFY"),
        call("rds:CreateDBInstance", **DATABASE, Engine="db2-se"),
        *(
            call("rds:CreateDBInstance", **DATABASE | more, Engine="postgres")
            for more in (
                {"DBInstanceIdentifier": "b", "PreferredMaintenanceWindow": "sun:23:30-mon:00:30"},
                {"DBInstanceIdentifier": "c", "PreferredMaintenanceWindow": "wed:13:00-wed:14:00"},
            )
        ),
        call(
            "rds:CreateDBCluster",
            **LOGIN,
            DBClusterIdentifier="d",
            Engine="aurora-postgresql",
            StorageType="aurora-iopt1",
            EnableCloudwatchLogsExports=["postgresql", "instance"],
        ),
        call("s3:PutObject", Bucket="data", Key="a", Body="x", ChecksumAlgorithm="CRC32C"),
        call("sns:Subscribe", TopicArn=topic, Protocol="sqs", Endpoint=queue, Attributes=wildcard),
    ]
    plan = daemon.propose(*steps)
    assert len({each["step"] for each in effects(plan)}) == len(steps)


def test_an_operator_can_overrule_the_twin_but_not_a_previewer(configure, account, live):
    daemon = configure(prod=account | {"allow_unmodelled": ["iam:CreatePolicy", "s3:DeleteBucket"]}).start()
    until = policy(Condition={"DateLessThan": {"aws:EpochTime": 1_900_000_000}})
    plan = daemon.propose(call("iam:CreatePolicy", PolicyName="a", PolicyDocument=until))
    assert (codes(plan), effects(plan)[0]["change"]) == (["will_fail"], "create")
    live.bucket(report=b"x")
    assert daemon.problem(call("s3:DeleteBucket", Bucket="data"))["code"] == "would_be_refused"
