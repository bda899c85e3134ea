"""moto, in a process of its own: see `kit.Isolated`. Only that process imports this, as moto patches botocore."""

import gc
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

os.environ.update(
    AWS_ACCESS_KEY_ID="twin",
    AWS_SECRET_ACCESS_KEY="twin",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    BOTO_DISABLE_CRT="true",  # its native code is not safe to fork
    MOTO_EC2_LOAD_DEFAULT_AMIS="false",
    MOTO_ALLOW_NONEXISTENT_REGION="true",
)

import botocore.session
from botocore import xform_name
from botocore.config import Config
from botocore.exceptions import ClientError
from moto import mock_aws
from moto.core.base_backend import BackendDict
from moto.core.utils import service_name_from_moto_package_name

from foreshow.adapters.aws.channel import catalogue, values

# One call of each service, to load its code before any fork.
_FIRST_CALLS = (
    "autoscaling:DescribeAutoScalingGroups cloudformation:ListStacks dynamodb:ListTables ec2:DescribeVpcs "
    "ecs:ListClusters elbv2:DescribeLoadBalancers events:ListRules iam:ListRoles kms:ListKeys lambda:ListFunctions "
    "logs:DescribeLogGroups rds:DescribeDBInstances route53:ListHostedZones s3:ListBuckets secretsmanager:ListSecrets "
    "sns:ListTopics sqs:ListQueues"
)

mock_aws(config={"core": {"reset_boto3_session": False}, "lambda": {"use_docker": False}}).start()
_session = botocore.session.Session()
_session.register_component("data_loader", catalogue.LOADER)
_warm: set[str] = set()


def warm(services: Iterable[str]) -> bool:
    wanted = set(services)
    if "rds" in wanted:
        wanted.add("kms")  # moto's RDS calls it for a new database
    cold = wanted - _warm
    for service, operation in (call.split(":") for call in _FIRST_CALLS.split()):
        if service in cold:
            with suppress(ClientError):
                getattr(_client(service, "us-east-1"), xform_name(operation))()
            # moto looks this up for a service's first error, which would else be slow in every child.
            service_name_from_moto_package_name("awslambda" if service == "lambda" else service)
    BackendDict.reset()
    _warm.update(cold)
    return bool(cold)


def answer(question: dict[str, Any]) -> dict[str, Any]:
    if "account" in question:
        os.environ["MOTO_ACCOUNT_ID"] = question["account"]
        BackendDict.reset()
        gc.collect(1)
        return {}
    service, operation, region = question["call"]
    try:
        params = values.for_botocore(question["params"], catalogue.operation(service, operation).input_shape)
        return {"reply": getattr(_client(service, region), xform_name(operation))(**params)}
    except ClientError as error:
        said = error.response.get("Error", {})
        if error.response["ResponseMetadata"]["HTTPStatusCode"] < 500:
            return {"error": [str(said.get("Code")), str(said.get("Message"))]}
        return {"error": ["Crashed", "moto failed"]}
    except NotImplementedError:
        return {"error": ["NotSupported", "moto lacks it"]}
    except Exception as error:
        return {"error": ["Crashed", f"moto raised {type(error).__name__}"]}


@cache
def _client(service: str, region: str) -> Any:
    # By its host name, moto would take a bucket named `logs` for the service.
    s3 = {"addressing_style": "path"}
    config = Config(retries={"total_max_attempts": 1}, parameter_validation=False, defaults_mode="legacy", s3=s3)
    return _session.create_client(service, region, config=config)
