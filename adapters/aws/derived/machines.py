"""Calls that run a document on machines: the command, and each machine that it reaches."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.derived import probes, targets
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import KINDS, Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.kit import Blocked, brief, counted

READS = ("ssm:DescribeInstanceInformation",)

_MOST_IDS = 50  # that SendCommand takes
_FLAG = re.compile(r"""(?<!\S)(--?[\w-]{2,60}) +("[^"]*"|'[^']*'|[^\s;|&-][^\s;|&]*)""")
_LOGIN = re.compile(
    r"(\b(?:mysql\w*|mariadb|sshpass)\b[^\n;|&]{0,300}? -p ?|\bcurl\b[^\n;|&]{0,300}? (?:-u|--user) [^\s:]+:)[^\s;|&]+"
)


def are_named(service: str, operation: str, params: Fields) -> bool:
    is_running = operation.startswith(("Send", "StartSession", "CreateAssociation", "UpdateAssociation"))
    return service == "ssm" and is_running and bool({"InstanceIds", "InstanceId", "Target", "Targets"} & {*params})


def preview(step: Step, params: Fields) -> None:
    machines = _chosen(step, params)
    document = params.get("DocumentName") or params.get("Name") or "an interactive session"
    command = _command(step, params.get("Parameters") or {})
    what = brief(f"{document}{command and ': '}{' '.join(command.split())}", 400).replace("{", "(").replace("}", ")")
    for thing in machines:
        ran = {"Document": (None, document)} | ({"Command": (None, brief(command, 2000))} if command else {})
        change = step.touch(thing, f"Runs on {thing} {what}", ran)
        group = f"Runs on {{count}} machines ({{names}}) {what}"
        change.effects[0] = change.effects[0].model_copy(update={"group": group})
    if command:
        step.texts["Command"] = command
    step.texts["Machines"] = "\n".join(f"{each.id} {each.name if each.name != each.id else ''}" for each in machines)
    if "Targets" in params and step.operation == "SendCommand" and len(machines) <= _MOST_IDS:
        step.resolved |= {"Targets": None, "InstanceIds": [each.id for each in machines]}
    elif "Targets" in params:
        said = f"AWS picks the machines itself when the call is made. Now that is {counted(len(machines), 'instance')}."
        step.warn("unchecked", f"{said} It can also pick machines outside EC2, and ones that match later.")


def _chosen(step: Step, params: Fields) -> list[Thing]:
    ids = [*params.get("InstanceIds", ()), *filter(None, map(params.get, ("InstanceId", "Target")))]
    tests = {each.get("Key", ""): each.get("Values", []) for each in params.get("Targets", ())}
    listed: list[str] = next((tests.pop(name) for name in [*tests] if name.lower() == "instanceids"), [])
    if odd := [name for name in tests if not name.startswith(("tag:", "tag-key"))]:
        message = f"Foreshow cannot list the machines of the target {brief(odd[0])}. Name them by their ids or tags."
        raise Blocked("unreadable", message)
    if not tests and "*" not in listed:
        return [_machine(step, each) for each in dict.fromkeys((*ids, *listed))]
    managed = _managed(step)

    def is_chosen(thing: Thing) -> bool:
        is_listed = not listed or "*" in listed or thing.id in listed
        is_reached = thing["State"] == "running" and (not managed or thing.id in managed or thing.new)
        return is_listed and is_reached and all(_has_tag(thing["Tags"] or {}, *each) for each in tests.items())

    filters = {"Filters": [{"Name": name, "Values": each} for name, each in tests.items()]} if tests else {}
    found, count = step.world.count(KINDS["ec2.instance"], is_chosen, **filters)
    if count is None:
        step.cannot_read("The machines that the targets match", min(step.world.gaps.values()))
    if not found:
        raise Blocked("not_found", f"No running instance in {step.world.region} matches the targets. Check the tags.")
    for thing in found:
        step.rely(thing)
    return [*found, *(_machine(step, each) for each in ids)]


def _has_tag(tags: Mapping[str, str], name: str, wanted: list[str]) -> bool:
    return not tags.keys().isdisjoint(wanted) if name == "tag-key" else tags.get(name.removeprefix("tag:")) in wanted


def _machine(step: Step, id: str) -> Thing:
    if id.startswith(("i-", "{{")):
        return step.need(KINDS["ec2.instance"], id)
    return targets.unread(step, "ssm", ("managed", "instance"), [id], {}).thing


def _managed(step: Step) -> set[str]:
    """Return the machines that Systems Manager knows. It refuses a command that names any other."""
    with suppress(AwsError):
        seen = probes.look(step.world, {"read": READS[0], "params": {}, "path": []})
        return {each.get("InstanceId") for each in seen.raw.get("InstanceInformationList", ())} if seen else set()
    return set()


def _command(step: Step, parameters: Mapping[str, Any]) -> str:
    """Return a document's parameters as text, with whatever looks like a secret masked."""
    texts = {name: "\n".join(lines) for name, lines in parameters.items()}
    shown = {name: SEALED if secrets.is_secret_name(name) else _masked(text) for name, text in texts.items()}
    if any(
        len(re.findall(r"\$\(\w|`", shown[e].replace(SEALED, ""))) < len(re.findall(r"\$\(\w|`", texts[e]))
        for e in texts
    ):
        step.warn("unchecked", "A part of the command is masked as a secret, and that part runs a command of its own.")
    return "\n".join(text if name == "commands" else f"{name}={text}" for name, text in shown.items())


def _masked(text: str) -> str:
    flagged = _FLAG.sub(lambda e: f"{e[1]} {SEALED}" if secrets.is_secret_name(e[1]) else e[0], text)
    return secrets.in_text(_LOGIN.sub(rf"\1{SEALED}", flagged))
