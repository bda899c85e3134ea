"""Which host names a load balancer sends to which target groups. Services that share one do not break each other."""

from fnmatch import fnmatchcase

from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import Thing

Rules = list[Fields]  # one listener's, in the order in which they are tried


def in_order(listener: Thing, rules: Rules) -> Rules:
    numbered = (each for each in rules if str(each.get("Priority")).isdigit())
    return [*sorted(numbered, key=lambda each: int(each["Priority"])), {"Actions": listener["DefaultActions"]}]


def groups_of(rule: Fields) -> set[str]:
    found = set()
    for action in rule.get("Actions") or ():
        weighted = (action.get("ForwardConfig") or {}).get("TargetGroups") or ()
        found |= {action.get("TargetGroupArn"), *(each.get("TargetGroupArn") for each in weighted)}
    return set(filter(None, found))


def groups_for(host: str, listeners: list[Rules]) -> set[str]:
    """Return the target groups that a request for a host can reach. The host can be a wildcard, as a DNS record can."""
    found: set[str] = set()
    for rules in listeners:
        for rule in rules:
            conditions = rule.get("Conditions") or ()
            hosts = [each.lower() for condition in conditions for each in _hosts(condition)]
            is_covered = any(fnmatchcase(host, each) for each in hosts)
            if not hosts or is_covered or any(fnmatchcase(each, host) for each in hosts):
                found |= groups_of(rule)
            if is_covered and len(conditions) == 1:  # no request for it gets past this rule
                break
    return found


def _hosts(condition: Fields) -> list[str]:
    if condition.get("Field") != "host-header":
        return []
    return [*(condition.get("Values") or ()), *((condition.get("HostHeaderConfig") or {}).get("Values") or ())]
