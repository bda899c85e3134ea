"""The tool that takes an `aws` command line. It becomes a read or a plan, as `aws_read` and `aws_call` would make."""

from asyncio import timeout
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import jmespath

from foreshow.contracts.api import AccountView, Page
from foreshow.contracts.base.errors import FieldError, Refusal, malformed
from foreshow.daemon.lanes import on_thread
from foreshow.ui.aws import command_line, options
from foreshow.ui.aws.batch import Batch
from foreshow.ui.aws.buckets import Buckets
from foreshow.ui.aws.calls import Call, Fields
from foreshow.ui.aws.reads import sealed_in
from foreshow.ui.aws.s3_commands import S3Command
from foreshow.ui.mcp.catalogue import LONGEST_WAIT

_MORE = "This is one page. For the next, repeat the command with --starting-token and the value of `next`."
_SEALED = "The query saw (sealed) in place of values that may be secret, so a filter on those is wrong."


@dataclass(frozen=True)
class AwsCli:
    account: AccountView
    read: Callable[[Fields], Awaitable[Page[Any]]]  # takes the parameters of `aws.read`

    async def carry_out(self, command: str) -> Page[Any] | list[Fields]:
        """Return a read's page, or the steps to propose."""
        try:
            async with timeout(LONGEST_WAIT):
                return await self._carry_out(await on_thread(command_line.split, command))
        except ValueError as error:
            raise malformed(FieldError(field="command", message=f"{str(error).rstrip('.')}.")) from None
        except TimeoutError:
            raise Refusal("read_failed", f"AWS did not answer within {LONGEST_WAIT} s. Ask for less.") from None

    async def _carry_out(self, line: command_line.Line) -> Page[Any] | list[Fields]:
        if line.settings.get("profile", "default") not in ("default", self.account.name):
            raise ValueError(f"goes to the account {self.account.name}, and not to that profile. Leave --profile out")
        if line.service != "s3":
            call, cursor = await on_thread(options.call_of, line)
            if not await on_thread(lambda: call.only_reads):
                return await self._steps([call])
        elif (s3 := S3Command.of(line)).name == "ls":
            call, cursor = s3.listing(), s3.options.get("--starting-token")
        else:
            return await self._steps(await s3.writes(self._reply, self.account.region))
        page = await self.read(call.fields | {"cursor": cursor})
        return await on_thread(_queried, page, line.settings.get("query"))

    async def _reply(self, call: Call) -> Fields:
        reply: Fields = (await self.read(call.fields)).items[0]
        return reply

    async def _steps(self, calls: list[Call]) -> list[Fields]:
        if not calls:
            raise ValueError("matches no object, so there is nothing to do")
        buckets = Buckets(self._reply, self.account.region)
        placed = [await buckets.placed(each) for each in calls]
        return await on_thread(lambda: Batch(placed).proposed(self.account.name))


def _queried(page: Page[Any], query: str | None) -> Page[Any]:
    notes, items = [_MORE] if page.next else [], page.items
    if query:
        notes += [_SEALED] if any(sealed_in(items[0])) else []
        try:
            items = (jmespath.search(query, items[0]),)
        except (ValueError, TypeError, RecursionError):
            raise ValueError("has a --query that is not valid JMESPath for this reply. Correct it") from None
    return page.model_copy(update={"items": items, "note": " ".join(notes)})
