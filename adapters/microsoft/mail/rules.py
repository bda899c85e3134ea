"""An inbox rule: from a filter's parameters, back to them, and in words."""

import re
from collections.abc import Iterator
from typing import Any

from foreshow.adapters.kit import Blocked, in_quotes
from foreshow.adapters.mail.actions.filters import CreateParams, Described
from foreshow.adapters.mail.people.groups import members_of
from foreshow.adapters.microsoft.channel import Fields, address_of
from foreshow.adapters.microsoft.mail.mailbox import OutlookMailbox

_CONDITIONS = {
    "from": "senderContains",
    "to": "recipientContains",
    "subject": "subjectContains",
    "text": "bodyOrSubjectContains",
}
_FORWARDS = ("forwardTo", "forwardAsAttachmentTo", "redirectTo")
_WORDS = {
    "senderContains": "from",
    "fromAddresses": "from",
    "recipientContains": "to",
    "sentToAddresses": "to",
    "subjectContains": "with the subject",
    "bodyOrSubjectContains": "with",
    "hasAttachments": "with an attachment",
    "assignCategories": "is labelled",
    "markAsRead": "is marked read",
    "moveToFolder": "goes to",
    "copyToFolder": "is copied to",
    "delete": "goes to the trash",
    "permanentDelete": "is deleted for good",
    "stopProcessingRules": "meets no later rule",
    **dict.fromkeys(_FORWARDS, "is forwarded to"),
}


def rule_of(params: CreateParams, mailbox: OutlookMailbox) -> Fields:
    wanted = params.wanted
    if not all(wanted.values()) or wanted.keys() & {"\\Flagged", "\\Answered"}:
        problem = "An Outlook rule can mark mail as read and add categories, but cannot flag it or take a mark off."
        raise Blocked("unsupported", f"{problem} Leave that out.", "remove" if params.remove else "add")
    texts = zip(_CONDITIONS.values(), (params.sender, params.to, params.subject, params.text), strict=True)
    folder = mailbox.folders.named(params.to_folder, "to_folder") if params.to_folder else "INBOX"
    conditions = {name: [text] for name, text in texts if text}
    actions = {
        "markAsRead": "\\Seen" in wanted,
        "assignCategories": [name for name in wanted if name != "\\Seen"],
        "moveToFolder": folder != "INBOX" and mailbox.tree.id_of(folder),
        "forwardTo": params.forward and [{"emailAddress": {"address": params.forward.address}}],
    }
    if not any(actions.values()):
        raise Blocked("nothing_to_do", "The filter would do nothing to the mail that it matches.")
    return {"conditions": _set(conditions | {"hasAttachments": params.has_attachment}), "actions": _set(actions)}


def params_of(rule: Fields, mailbox: OutlookMailbox) -> Fields:
    """Return the parameters that come closest to a rule."""
    conditions, actions = _set(rule.get("conditions")), _set(rule.get("actions"))
    return {name: conditions[field][0] for name, field in _CONDITIONS.items() if field in conditions} | {
        "has_attachment": "hasAttachments" in conditions,
        "add": [*actions.get("assignCategories", ()), *(["read"] if "markAsRead" in actions else [])],
        "to_folder": mailbox.tree.names.get(actions.get("moveToFolder", "")),
        "forward": next(iter(forwards(rule)), None),
    }


def forwards(rule: Fields) -> list[str]:
    actions = _set(rule.get("actions")) if rule.get("isEnabled", True) else {}
    return [*dict.fromkeys(address_of(each).key for name in _FORWARDS for each in actions.get(name, ()))]


def described(rule: Fields, mailbox: OutlookMailbox) -> Described:
    matches, unless, then = (
        " and ".join(_phrases(rule.get(part), mailbox)) for part in ("conditions", "exceptions", "actions")
    )
    matches = (f"mail {matches}" if matches else "any mail") + (f", but not {unless}," if unless else "")
    then = (then or "is left alone") + ("" if rule.get("isEnabled", True) else ", though the rule is switched off")
    members = members_of(forwards(rule), mailbox.directory.groups)
    lists = [each for each in forwards(rule) if members_of([each], mailbox.directory.groups)]
    return Described(rule.get("id", ""), matches, then, [*forwards(rule), *(each.key for each in members)], lists)


def essence(rule: Fields, mailbox: OutlookMailbox) -> list[str]:
    return [*described(rule, mailbox)[1:3]]


def _phrases(part: Fields | None, mailbox: OutlookMailbox) -> Iterator[str]:
    def shown(name: str, value: Any) -> str:
        if isinstance(value, dict):
            return address_of(value).key or str(value)
        if name.endswith("Folder"):
            return mailbox.tree.names.get(value, "a folder that is gone")
        return in_quotes(value.casefold() if name.endswith("Contains") else str(value))  # Exchange gives capitals

    for name, value in sorted(_set(part).items()):
        words = _WORDS.get(name) or "with " + in_quotes(re.sub("(?=[A-Z])", " ", name).lower())
        values = [] if value is True else value if isinstance(value, list) else [value]
        joint = " or " if name.endswith(("Contains", "Addresses")) else ", "
        yield f"{words} {joint.join(sorted(shown(name, each) for each in values))}".strip()


def _set(part: Fields | None) -> Fields:
    return {name: value for name, value in (part or {}).items() if value and name[0] != "@"}
