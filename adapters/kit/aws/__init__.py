"""The wire under boto3. It needs the `aws` extra."""

from foreshow.adapters.kit.aws.channel import Aws, AwsError
from foreshow.adapters.kit.aws.cloud import Cloud, Identity, Login

__all__ = ["Aws", "AwsError", "Cloud", "Identity", "Login"]
