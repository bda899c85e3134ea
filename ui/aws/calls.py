"""One AWS call from a tool, and the ways in which it can end."""

import json
from dataclasses import dataclass
from typing import Any

from botocore.model import OperationModel

from foreshow.adapters.aws.channel import catalogue

Fields = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """`params` is JSON, as `aws.call` and `aws.read` take it. With no `region`, the account's is used."""

    service: str
    operation: str
    params: Fields
    region: str | None = None

    @property
    def name(self) -> str:
        return f"{self.service}:{self.operation}"

    @property
    def model(self) -> OperationModel:
        return catalogue.operation(self.service, self.operation)

    @property
    def only_reads(self) -> bool:
        return catalogue.only_reads(self.service, self.operation)

    @property
    def fields(self) -> Fields:
        """The parameters of the step or the read that makes this call."""
        named = {"service": self.service, "operation": self.operation, "params": self.params}
        return named | ({"region": self.region} if self.region else {})

    @property
    def text(self) -> str:
        """A text that only equal calls share."""
        return json.dumps(self.fields, sort_keys=True)


@dataclass(frozen=True)
class Success:
    reply: Fields
    status: int | None = None  # by default, the one in the operation's model


class Fault(Exception):
    """An error for the tool, which is AWS's own or one of Foreshow's. SDKs retry none of Foreshow's."""

    def __init__(self, code: str, message: str, status: int = 400, modelled_as: str = "") -> None:
        """`modelled_as` is the error's name in the model, for a service whose codes date from the query protocol."""
        super().__init__(message)
        self.code, self.status, self.modelled_as = code, status, modelled_as

    @classmethod
    def of_aws(cls, answer: Fields) -> "Fault":
        error = answer["error"]
        code = error.get("Code", str(answer["status"]))
        return cls(code, error.get("Message", ""), answer["status"], error.get("QueryErrorCode", ""))


def invalid(problem: str) -> Fault:
    return Fault("ForeshowInvalid", f"Nothing has happened. {problem}")


def unknown_part(name: str) -> Fault:
    """Refuse a part of a request that no model has, since leaving it out could change what the call means."""
    return invalid(f"Foreshow's botocore does not know {name[:200]!r}. Leave it out, or upgrade botocore.")
