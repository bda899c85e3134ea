"""`aws.read`: calls that are known to be reads, with all that is not known to be safe masked."""

import base64
import json
from typing import Any

from foreshow.adapters.aws.account import Account
from foreshow.adapters.aws.actions import replies
from foreshow.adapters.aws.channel import catalogue, values
from foreshow.adapters.aws.params import Query
from foreshow.adapters.kit import Blocked, Page, Read, Unreachable, Wire


class Reading(Read[Query]):
    name = "aws.read"
    description = (
        "Make one AWS call that only reads, such as a List, Describe or Get. A value that may be secret shows as "
        "(sealed), unless the owner has put the operation in the account's `allow_reads`."
    )
    params = Query

    def __init__(self, account: Account) -> None:
        self._account, self.context = account, account.settings.allow_reads

    def operation(self, params: Query) -> str:
        return params.name

    def read(self, params: Query, wire: Wire) -> Page[Any]:
        try:
            aws = self._account.open(wire)
        except Blocked as error:
            raise Unreachable(str(error)) from None
        asked = values.for_botocore(params.params, params.shape) | _position(params)
        reply = aws.read(params.service, params.operation, params.region or self._account.settings.region, asked)
        following = catalogue.next_page(params.service, params.operation, reply)
        cursor = following and base64.urlsafe_b64encode(json.dumps(following, default=str).encode()).decode()
        shown = replies.shown(params.name, reply, params.name in self._account.settings.allow_reads)
        return Page(items=(shown,), next=cursor or None)


def _position(query: Query) -> dict[str, Any]:
    if not query.cursor:
        return {}
    names = catalogue.paging(query.service, query.operation).get("input_token", [])
    try:
        position = json.loads(base64.urlsafe_b64decode(query.cursor))
        if isinstance(position, dict) and set(position) <= ({names} if isinstance(names, str) else set(names)):
            return position
    except (ValueError, RecursionError):
        pass
    raise Blocked("bad_cursor", "is not the `next` of a page of this call. Pass that as it came.", "cursor")
