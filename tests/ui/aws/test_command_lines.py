"""The MCP tool that takes an `aws` command line."""

import pytest

from foreshow.ui.aws import command_line, options
from foreshow.ui.aws.s3_commands import S3Command
from tests.support.aws_tools import keys
from tests.support.mcp import connected


def parsed(text):
    line = command_line.split(text)
    return S3Command.of(line) if line.service == "s3" else options.call_of(line)[0]


@pytest.mark.parametrize(
    ("text", "params"),
    [
        (
            "aws --output text ec2 describe-instances --filters Name=tag:env,Values=dev,test 'Name=a,Values=[b c]'",
            {"Filters": [{"Name": "tag:env", "Values": ["dev", "test"]}, {"Name": "a", "Values": ["b c"]}]},
        ),
        (
            "aws ec2 modify-instance-attribute --instance-id=i-1 \\\n --no-disable-api-stop --instance-type t3.large",
            {"InstanceId": "i-1", "DisableApiStop": {"Value": False}, "InstanceType": {"Value": "t3.large"}},
        ),
        (
            "aws ec2 authorize-security-group-ingress --protocol tcp --port 80-81 --cidr 10.0.0.0/8",
            {
                "IpPermissions": [
                    {"IpProtocol": "tcp", "FromPort": "80", "ToPort": "81", "IpRanges": [{"CidrIp": "10.0.0.0/8"}]}
                ]
            },
        ),
        ("aws ec2 create-image --no-reboot", {"NoReboot": True}),
        ("aws ec2 create-image --reboot", {"NoReboot": False}),
        (
            """aws lambda update-function-configuration --environment 'Variables={A=1,B="x,y|$z"}'""",
            {"Environment": {"Variables": {"A": "1", "B": "x,y|$z"}}},
        ),
        (
            """aws dynamodb put-item --cli-input-json '{"TableName": "t"}' --item '{"id": {"B": "AA=="}}'""",
            {"TableName": "t", "Item": {"id": {"B": {"base64": "AA=="}}}},
        ),
        ("sqs list-queues --max-items 5", {"MaxResults": "5"}),
    ],
)
def test_options_become_parameters(text, params):
    assert parsed(text).params == params


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("aws s3 ls | head", "not run by a shell"),
        ("aws s3 ls; aws s3 rb s3://data", "not run by a shell"),
        ('aws s3 rm "s3://data/$PREFIX" --recursive', "not run by a shell"),
        ("aws sqs send-message --message-body=file://notes.txt", "reads none"),
        ("aws sqs set-queue-attributes --attributes Policy@=file://notes.txt", "reads none"),
        ("aws s3api put-object --body notes.txt", "reads none"),
        ("aws s3 cp notes.txt s3://data", "names a file"),
        ("aws s3 rm s3://data/a --dryrun", "does not take"),
        ("aws sqs list-queues --endpoint-url http://localhost:1", "Leave --endpoint-url out"),
        ("aws sqs delete-queue --queue-ulr x", "Did you mean '--queue-url'"),
        ("aws ec2 describe-instances --filters Name=a,Values=[b", "at character 17"),
    ],
)
def test_what_a_shell_or_a_file_would_give_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        parsed(text)


def test_an_assistant_reads_and_proposes(daemon, relay, live):
    live.bucket("site", **dict.fromkeys(["old/a.log", "old/b.log", "old/keep.txt", "older.log"], b"x"))
    with connected(daemon.url, daemon.agent) as agent:
        command = "aws s3api list-objects-v2 --bucket site --max-items 3 --query 'Contents[].Key'"
        page = agent.call("aws_cli", command=command)
        rest = agent.call("aws_cli", command=f"{command} --starting-token {page['next']}")
        assert page["items"] + rest["items"] == [["old/a.log", "old/b.log", "old/keep.txt"], ["older.log"]]
        assert "NoSuchBucket" in agent.error("aws_cli", command="aws s3 ls s3://none")
        said = agent.call("aws_cli", command="aws s3 rm s3://site/old --recursive --exclude '*' --include '*.log'")
    assert said["message"].startswith("Nothing has happened yet") and relay.writes == []
    daemon.approve(daemon.becomes({"id": said["plan_id"]}, "awaiting_approval"))
    assert keys(live, "site") == ["old/keep.txt", "older.log"]
