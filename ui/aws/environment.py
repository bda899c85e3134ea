"""The environment and the AWS config that a tool runs with. They lead to the endpoint, and to nothing of the user's."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from foreshow.contracts.base.errors import Refusal
from foreshow.ui.aws.protocol import services
from foreshow.ui.aws.protocol.signature import Credentials

# Every variable of AWS's is dropped, since new ways to sign in keep being added. These few only say how a tool behaves.
_HARMLESS = re.compile(r"AWS_(DEFAULT_OUTPUT|PAGER|MAX_ATTEMPTS|RETRY_MODE|CLI_(FILE_ENCODING|OUTPUT_ENCODING))")
_DROPPED = re.compile(
    r"(AWS|AMAZON|BOTO|FORESHOW)_.*|EC2_(ACCESS|SECRET)_KEY|(HTTPS?|ALL|NO)_PROXY|.*AWS_?(ACCESS|SECRET|SESSION).*",
    re.I,
)
_SECRET = re.compile(r".*(TOKEN|SECRET|KEY)(_ID)?", re.I)
# The CLI would send a large file in parts, and a folder's files ten at a time. With `--wait`, each ten would be a plan.
_S3 = """s3 =
    multipart_threshold = 5GB
    max_concurrent_requests = {}
    preferred_transfer_client = classic
"""


def prepare(
    given: Mapping[str, str], folder: Path, credentials: Credentials, port: int, account: str, region: str, waits: bool
) -> dict[str, str]:
    """Write a config with the profiles `default` and `account` into the folder, and return the tool's environment."""
    region = given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION") or region
    keys = f"aws_access_key_id = {credentials.key_id}\naws_secret_access_key = {credentials.secret}\n"
    url, profiles = f"http://127.0.0.1:{port}", dict.fromkeys(("default", account))
    settings = f"region = {region}\nendpoint_url = {url}\n{_S3.format(1000 if waits else 100)}"
    sections = (name if name == "default" else f"profile {name}" for name in profiles)
    (folder / "config").write_text("".join(f"[{each}]\n{settings}" for each in sections))
    (folder / "credentials").write_text("".join(f"[{each}]\n{keys}" for each in profiles))
    return _without_credentials(given) | {
        "FORESHOW_RUN": account,
        "AWS_ACCESS_KEY_ID": credentials.key_id,
        "AWS_SECRET_ACCESS_KEY": credentials.secret,
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_ENDPOINT_URL": url,
        **{name: url + path for name, path in services.own_paths()},
        # S3 Control puts the account's id in front of the host, which cannot then be an address.
        "AWS_ENDPOINT_URL_S3_CONTROL": f"http://localhost:{port}",
        "AWS_CONFIG_FILE": str(folder / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "credentials"),
        "AWS_CREDENTIAL_PROFILES_FILE": str(folder / "credentials"),
        "BOTO_CONFIG": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DISABLE_HOST_PREFIX_INJECTION": "true",
        "AWS_DISABLE_REQUEST_COMPRESSION": "true",
        "AWS_ENDPOINT_DISCOVERY_ENABLED": "false",
        "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",
        "NO_PROXY": "127.0.0.1,localhost,.localhost",  # for a proxy that the system sets
    }


def _without_credentials(given: Mapping[str, str]) -> dict[str, str]:
    """Drop the variables that lead to AWS or Foreshow, and any other that holds a copy of one of their secrets."""
    dropped = {name for name in given if _DROPPED.fullmatch(name) and not _HARMLESS.fullmatch(name)}
    secrets = [given[name].strip() for name in dropped if _SECRET.fullmatch(name) and len(given[name].strip()) >= 16]
    return {
        name: value
        for name, value in given.items()
        if name not in dropped and not any(each in value for each in secrets)
    }


def require_no_way_round(command: Sequence[str], account: str) -> None:
    """Refuse an `aws` command whose options would send it elsewhere than its user expects."""
    if Path(command[0]).stem != "aws":
        return
    for word, following in zip(command, [*command[1:], ""], strict=True):
        option, has_value, value = word.partition("=")
        value = value if has_value else following
        if option in ("--endpoint-url", "--endpoint"):
            remedy = "Leave it out. To use another endpoint, set the account's `endpoint_url`."
            raise Refusal("malformed", f"{option} would send the calls past Foreshow. {remedy}")
        if option == "--profile" and value not in ("default", account):
            remedy = "Leave it out, and choose the account with --account."
            raise Refusal(
                "malformed", f"The calls go to the account {account}, and not to the profile {value!r}. {remedy}"
            )
