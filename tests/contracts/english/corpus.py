"""The four plans that the labelled corrections are typed on, and judging a reading against its label."""

import json
from pathlib import Path

from foreshow.contracts.english import Scene, read
from foreshow.contracts.plan.clauses import KINDS
from tests.support.effects import message, money, resource, stored

_TEAM = ["Kim Lee <kim@acme.example>", "Raj Patel <raj.patel@acme.example>", "Dana White <dana@contractors.example>"]
_TEAM += ["Priya Shah <priya@globex.example>"]
_OTHERS = ["Maria Garcia <maria@acme.example>", "Sam Ortiz <sam@acme.example>", "Eli Novak <eli@contractors.example>"]
_OTHERS += ["Sam Becker <sam.becker@initech.example>"]
_SENDERS = {"kim@acme.example": "Kim Lee", "priya@globex.example": "Priya Shah", "jo@family.example": "Jo Miller"}
_SENDERS |= {
    "alerts@northbank.example": "Northbank",
    "deals@shoply.example": "Shoply",
    "noreply@github.example": "GitHub",
}
_OWN = ("acme.example",)

SCENES = {
    "outreach": Scene(
        {"announce": "mail.send", "meeting": "calendar.create"},
        [
            message(*_TEAM, *_OTHERS, subject="Q3 roadmap", step="announce"),
            resource("calendar.event", "Roadmap review", "create", step="meeting"),
            message(*_TEAM, step="meeting", certain=True),
        ],
        _OWN,
    ),
    "cleanup": Scene(
        {"trash": "mail.trash", "label": "mail.label"},
        [
            stored(sender, sender_name=name, folder=folder, step="trash")
            for sender, name in _SENDERS.items()
            for folder in ("INBOX", "Receipts")
        ],
        _OWN,
    ),
    "cloud": Scene(
        dict.fromkeys(("logs", "assets", "web", "db", "queue"), "aws.call"),
        [
            resource("s3.bucket", "prod-logs", step="logs", tags={"env": "prod"}),
            resource("s3.bucket", "staging-assets", "update", step="assets", tags={"env": "staging"}),
            resource("ec2.instance", "web-1", id="i-0abc123", step="web", tags={"team": "payments"}),
            resource("rds.instance", "orders-db", step="db"),
            resource("sqs.queue", "jobs", step="queue"),
        ],
        _OWN,
    ),
    "money": Scene(
        {"order": "purchase.checkout", "refund": "payment.refund", "subscribe": "subscription.create"},
        [money(34000, step="order"), money(12000, step="refund"), money(4900, when="recurring", step="subscribe")],
        _OWN,
    ),
}


def labelled(name):
    return [json.loads(line) for line in Path(__file__).with_name(f"{name}.jsonl").read_text().splitlines()]


def _plain(clauses):
    """Whatever their order, and the order and letter case of what is in them.

    The labels give a cap no direction, as all money goes out in these plans, and they write databases as `rds.*`.
    """
    fields = [each.model_dump() for each in clauses]
    for each in fields:
        each |= {"direction": each["direction"] or "out"} if "direction" in each else {}
        each |= {"type": "databases"} if each.get("type") == "rds.*" else {}
    return {str({k: sorted(v) if isinstance(v, tuple) else v for k, v in each.items()}).lower() for each in fields}


def verdict(case):
    """`right`; `flagged` if something is listed as not understood and no clause is a wrong one; or else `wrong`."""
    reading = read(case["text"], SCENES[case["plan"]])
    wanted = _plain(KINDS[each["kind"]].model_validate(each) for each in case["clauses"])
    if _plain(reading.clauses) == wanted and bool(reading.puzzles) == case["unclear"]:
        return "right"
    return "flagged" if reading.puzzles and _plain(reading.clauses) <= wanted else "wrong"
