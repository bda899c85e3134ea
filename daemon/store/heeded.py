"""What people did with the plans that had each warning."""

import json
from collections import Counter, defaultdict

from foreshow.contracts.api import Heeded
from foreshow.daemon.store.sql import Connection

_MOST = 5_000  # plans


def by_warning(connection: Connection) -> list[Heeded]:
    """Count the newest plans that a person has decided. Those with no warning are counted under the code ""."""
    query = """SELECT warning_codes, fate FROM (
        SELECT own.number, own.warning_codes, CASE
          WHEN own.status = 'rejected' THEN 'rejected'
          WHEN newer.corrects = own.id OR (newer.lineage = own.lineage AND newer.edits != own.edits)
            OR (own.reason IS NOT NULL AND own.receipt_id IS NULL) THEN 'corrected'
          WHEN EXISTS (SELECT 1 FROM approvals WHERE plan_id = own.id) THEN 'approved' END AS fate
        FROM plans own LEFT JOIN plans newer ON newer.id = own.superseded_by WHERE own.digest IS NOT NULL
        ) decided WHERE fate IS NOT NULL ORDER BY number DESC LIMIT ?"""
    counts = defaultdict[str, Counter[str]](Counter)
    for codes, fate in connection.rows(query, _MOST):
        for code in json.loads(codes) or [""]:
            counts[code][fate] += 1
    found = [Heeded(code=code, **each) for code, each in counts.items()]
    return sorted(found, key=lambda each: (not each.code, each.approved / each.decided, each.code))
