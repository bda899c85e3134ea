"""For real OpenTofu: a server that keeps its state and its lock, and counts the calls of a provisioner."""

import json
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from foreshow.contracts.plan.stand_in import StandIn, State
from foreshow.demo.web import WebServer
from tests.support import program

_SOURCES = r"""
terraform {
  backend "http" {}
}

variable "number" {}

resource "terraform_data" "thing" {
  triggers_replace = "thing ${var.number}."
  provisioner "local-exec" {
    interpreter = ["bash", "-ec"]
    command     = <<-END
      exec 3<>/dev/tcp/127.0.0.1/$${CLOUD##*:}
      printf 'POST /things/${var.number} HTTP/1.0\r\n\r\n' >&3
      read -t 3 -r _ status _ <&3
      test $status = 200
    END
  }
}
"""


class Cloud(WebServer):
    def __init__(self):
        self.state, self.lock, self.made = b"", b"", []

    @property
    def backend(self):
        """It does not retry, so that one fault is felt."""
        lock = {"lock_address": f"{self.url}/lock", "lock_method": "POST"}
        unlock = {"unlock_address": f"{self.url}/lock", "unlock_method": "DELETE"}
        return {"type": "http", "address": f"{self.url}/state", "retry_max": 0, **lock, **unlock}

    def respond(self, verb, target, headers, data):
        match verb, target.partition("?")[0]:
            case "GET", "/state":
                return 200 if self.state else 404, {}, self.state
            case "POST", "/state":
                self.state = data
            case "POST", "/lock" if self.lock:
                return 423, {}, self.lock
            case "POST", "/lock":
                self.lock = data
            case "DELETE", "/lock":
                self.lock = b""
            case "POST", thing:
                self.made.append(int(thing.removeprefix("/things/")))
        return 200, {}, b""


@dataclass(frozen=True)
class _StandIn(StandIn):
    server: Cloud


@contextmanager
def stand_in():
    tofu = program("tofu")
    with Cloud() as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(_SOURCES)
        settings = {"dir": folder, "program": tofu, "backend": server.backend, "allow": ["terraform_data.thing"]}
        yield _StandIn(settings | {"env": {"CLOUD": SecretStr(server.url)}}, State, [], server)


def thing(_, number):
    return {"variables": {"number": number}}


def things(stand_in, number):
    return stand_in.server.made.count(number)


def untold(stand_in, number, receipt):
    """Name what the apply left wrong that its receipt does not warn of, and then put it right as a person would."""
    server, said = stand_in.server, json.dumps(receipt and [receipt["steps"][0]["detail"], receipt["did"]])
    is_unsaved = number in server.made and f"thing {number}.".encode() not in server.state
    checks = {
        "lock left with no warning": server.lock and "force-unlock" not in said,
        "state lost with no warning": is_unsaved and "errored.tfstate" not in said and "state may lack" not in said,
    }
    server.lock = b""
    if number % 2:  # so the applies take turns to create and to replace
        server.state = b""
    return [name for name, is_so in checks.items() if is_so]
