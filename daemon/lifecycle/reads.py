"""An agent's reads. They run inside the same fence as a rehearsal."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from foreshow.contracts.api import AccountView, Page, ReadRequest
from foreshow.contracts.base.arguments import Arguments
from foreshow.contracts.base.errors import FieldError, Refusal, malformed
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.origins.source import Source
from foreshow.daemon.host.calls import Duties, Failure, Host, given
from foreshow.daemon.lifecycle import pending
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.store import standing
from foreshow.daemon.store.live import Live

WRAP_UP_AFTER = 15  # seconds, which leaves time for the request in hand before an MCP call gives up

_Answer = tuple[Page[Any], list[Source]]


@dataclass(frozen=True)
class Reads:
    host: Host
    live: Live
    workers: Workers

    def start(self, agent: str, request: ReadRequest, as_tool: bool = False) -> Future[Page[Any]]:
        """Start a read. It is recorded however it ends."""
        try:
            account, read = self._prepared(agent, request, as_tool)
        except Refusal as refusal:
            self.host.read_log.note(agent, request, refusal)
            raise

        def run() -> Page[Any]:
            try:
                page, sources = read()
                self.host.gate.require_granted(agent, [account], to_change=False)  # it may have been cut off meanwhile
            except Exception as error:
                self.host.read_log.note(agent, request, error)
                raise
            self.host.read_log.note(agent, request, len(page.items), sources=sources)
            return page

        return self.workers.submit("read", account, run, agent)

    def account(self, agent: str, name: str) -> AccountView:
        self.host.gate.require_granted(agent, [name], to_change=False)
        account = self.host.accounts.named(name, "account")
        region = getattr(account.settings, "region", None)
        return AccountView(
            name=account.name,
            adapter=account.adapter.name,
            region=region if isinstance(region, str) else None,
            halted=self.host.ledger.database.peek(standing.read).halt is not None,
        )

    def _prepared(self, agent: str, request: ReadRequest, as_tool: bool) -> tuple[str, Callable[[], _Answer]]:
        """Check a request. Gives its account's name, and a function that makes the read."""
        self.host.gate.require_granted(agent, [request.account], to_change=False)
        account = self.host.accounts.named(request.account, "account")
        read = self.host.accounts.read(account, request.action)
        self.host.gate.require_reading(agent, account.name, read.name)  # at once, and again when its turn comes
        meant = Arguments().as_meant(read.params, request.params, "params")
        if as_tool:
            meant |= {name: value for name, value in read.tool_defaults.items() if meant.get(name) is None}
        params = account.checking(lambda: validated(read.params, meant, "params", read.context))
        subject = self.host.ledger.keyed_digest(request.model_dump_json().encode())
        duties = Duties(self.host, read.name, subject, agent, deadline=time.monotonic() + WRAP_UP_AFTER)

        def run() -> _Answer:
            try:
                others = self.host.accounts.by_name.keys() - {account.name} if read.spans_accounts else ()
                covered = [account.name, *(each for each in others if not self.host.gate.is_banned(agent, each))]
                waiting = pending.waiting(self.host.ledger, self.live, agent, covered)
                page = duties.read(account, read, params, [each for plan in waiting for each in plan.effects])
                found = partial(pending.of, waiting, partial(read.changed_by, params, page))
                changing = duties.call(account, found, connected=False) if waiting else ()
                sources = duties.call(
                    account, lambda: [given(Source, e, "sources") for e in read.sources(params, page)], connected=False
                )
                return page.model_copy(update={"pending": changing}), sources
            except Failure as failure:
                if failure.field:
                    raise malformed(FieldError(field=f"params.{failure.field}", message=str(failure))) from None
                raise Refusal("read_failed", str(failure), answer=failure.answer) from None

        return account.name, run
