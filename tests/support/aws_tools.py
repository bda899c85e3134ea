"""`foreshow run`, with the real AWS CLI or a boto3 script as its command."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from botocore.config import Config
from botocore.exceptions import ClientError

from foreshow.client.connection import Connection
from foreshow.demo import aws_server
from foreshow.ui.aws import summary
from foreshow.ui.aws.endpoint import Endpoint
from foreshow.ui.aws.gate import Gate
from foreshow.ui.aws.reads import Reads
from foreshow.ui.aws.writes import Writes
from tests.support import ROOT, eventually
from tests.support.command import COMMAND

_session = cache(aws_server.new_session)


def aws_cli():
    """The pinned CLI, or the one that TEST_AWS_CLI names."""
    program = Path(os.environ.get("TEST_AWS_CLI") or ROOT / ".venv" / "awscli" / "bin" / "aws")
    if not program.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The AWS CLI is missing. Run `make emulators`")
    return str(program)


def python(script):
    return sys.executable, "-c", script


class Run:
    def __init__(self, daemon, *command, wait=False, stdin=subprocess.DEVNULL, **variables):
        environment = os.environ | {"FORESHOW_URL": daemon.url, "FORESHOW_TOKEN": daemon.agent} | variables
        arguments = [COMMAND, "run", "--account", "prod", *["--wait"] * wait, "--", *command]
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": self._errors}
        self.process = subprocess.Popen(arguments, env=environment, text=True, **pipes)

    def end(self, given=None):
        with self._errors:
            self.stdout, self.status = self.process.communicate(given, 300)[0], self.process.returncode
            self._errors.seek(0)
            self.stderr = self._errors.read()
        return self


def waiting(daemon):
    listed = daemon.call("GET", "/v1/plans?status=awaiting_approval", daemon.approver).json["items"]
    return [daemon.get(each) for each in listed]


def next_plan(daemon):
    (plan,) = eventually(lambda: waiting(daemon), 120)
    return plan


class Tool:
    """The endpoint of `foreshow run` in this process, which saves starting two for each case."""

    def __init__(self, daemon, portal, waits):
        gate = Gate(Connection.to(daemon.url, daemon.agent), "prod")
        self._portal, self.writes = portal, Writes(gate, waits, lambda _: None)
        self.endpoint = Endpoint(Reads(gate), self.writes, "eu-west-1")
        self.port = self.threads = None

    def client(self, service, secret=None, **config):
        keys = self.endpoint.credentials
        return _session().create_client(
            service,
            "eu-west-1",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            aws_access_key_id=keys.key_id,
            aws_secret_access_key=secret or keys.secret,
            config=Config(proxies={}, **config),
        )

    def begin(self, method, **params):
        """Make a call on a thread. Its future gives the reply, or the error's response."""
        return self.threads.submit(outcome, method, **params)

    def end(self):
        """Give the summary's lines about plans."""
        self._portal.call(self.writes.close)
        self._portal.call(self.writes.proposals.refresh, False)
        return "\n".join([*self.writes.lost, *summary.of_plans(self.writes.proposals.made, False)])


@contextmanager
def tool_of(daemon, waits):
    with ThreadPoolExecutor(8) as threads, start_blocking_portal() as portal:
        tool = Tool(daemon, portal, waits)
        with portal.wrap_async_context_manager(tool.endpoint.serving()) as tool.port:
            tool.threads = threads
            yield tool
        portal.call(tool.writes.close)


def outcome(method, **params):
    try:
        return method(**params)
    except ClientError as error:
        return error.response


def error_of(response):
    """Give an error's code and message."""
    return response["Error"]["Code"], response["Error"]["Message"]


def keys(live, bucket):
    return sorted(each["Key"] for each in live.s3.list_objects_v2(Bucket=bucket).get("Contents", ()))
