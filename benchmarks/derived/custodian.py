"""How many write operations resolve to a target and a read: Cloud Custodian's, and a random sample of all of AWS's.

It needs `make .venv/c7n/installed`. Run `python -m benchmarks.derived.custodian` to see each resolution.
"""

import json
import random
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam, recipes

_PYTHON = Path(__file__).parents[2] / ".venv" / "c7n" / "bin" / "python"
_PERMISSIONS = """
import json
from c7n.provider import clouds
from c7n.resources import load_resources
load_resources(("aws.*",))
actions = (each for _, kind in clouds["aws"].resources.items() for _, each in kind.action_registry.items())
listed = (getattr(each, "permissions", ()) for each in actions)
print(json.dumps(sorted({name for each in listed if isinstance(each, (tuple, list, set)) for name in each})))
"""


def measure() -> Iterator[Figure]:
    used = custodians()
    resolved = sum(map(bool, map(resolution, used)))
    yield Figure("Cloud Custodian's write operations", len(used), "")
    yield Figure("  with a previewer", len(services.PREVIEWERS.keys() & used), "")
    yield Figure("  with a previewer, or a derived target and read", resolved, "")
    yield Figure("  as a share", 100 * resolved / len(used), "%", 85, at_least=True)
    drawn = random.Random(2027).sample(_every_write(), 1000)
    yield Figure("1,000 random writes of any service, the same share", sum(map(bool, map(resolution, drawn))) / 10, "%")


def custodians() -> list[str]:
    """Return the writes among the permissions that its actions declare. One that names no operation is left out."""
    by_action = defaultdict(list)
    for name in _every_write():
        by_action[catalogue.iam_action(*name.split(":")).lower()].append(name)
    said = subprocess.run([_PYTHON, "-c", _PERMISSIONS], capture_output=True, check=True, text=True).stdout
    found = ((each, by_action[each.lower()]) for each in json.loads(said))
    return sorted({action if action in names else names[-1] for action, names in found if names})


def resolution(name: str) -> str:
    """Say how an operation's target is read, or return "" if that is not known."""
    if name in services.PREVIEWERS:
        return "a previewer"
    recipe = recipes.for_call(*name.split(":"))
    if recipe.says.deed == "create" and not (recipe.is_whole or recipe.setting):
        return ""  # only what holds the new thing can be read
    reads = [f"{each.read}({', '.join(each.offers)})" for each in (*recipe.resource[:1], *recipe.setting[:1])]
    is_by_arn = recipe.is_of_any_type and (reads or iam.targets(recipe.service, recipe.operation))
    return " and ".join([f"the resource that {recipe.own} names"] * bool(is_by_arn) + reads)


def _every_write() -> list[str]:
    names = catalogue.LOADER.list_available_services("service-2")
    every = ((service, each) for service in names for each in catalogue.model(service).operation_names)
    writes = (each for each in every if not each[1].startswith(("Get", "List", "Describe")))
    return [":".join(each) for each in writes if not catalogue.only_reads(*each)]


if __name__ == "__main__":
    for operation in custodians():
        print(operation, "->", resolution(operation) or "NOT RESOLVED")
