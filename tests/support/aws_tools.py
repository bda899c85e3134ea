"""`foreshow run`, with the real AWS CLI or a boto3 script as its command."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT, eventually
from tests.support.command import COMMAND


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
    eventually(lambda: waiting(daemon))
    (plan,) = waiting(daemon)
    return plan
