"""mail.move, mail.trash, mail.delete and mail.label. A query is frozen to exact messages here."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from foreshow.adapters.kit import Action, Blocked, Rehearsed, Stage, Wire
from foreshow.adapters.kit.imap import Imap
from foreshow.adapters.mail.account import Account
from foreshow.adapters.mail.cautions import about_sweep
from foreshow.adapters.mail.changes import Change, Erased, Labelled, Moved
from foreshow.adapters.mail.mailbox import Mailbox
from foreshow.adapters.mail.matching import Matcher
from foreshow.adapters.mail.params import LabelParams, MoveParams, Selection
from foreshow.adapters.mail.snapshot import Snapshot
from foreshow.adapters.mail.stored import Stored
from foreshow.adapters.mail.tracing import trace
from foreshow.contracts.effects import Effect
from foreshow.contracts.model import Json
from foreshow.contracts.plan import Notice, PlannedStep, Request
from foreshow.contracts.receipt import Act, Reply

P = TypeVar("P", bound=Selection)

_BATCH = 500  # messages in one request, which keeps its line within what servers accept


class _File(Action[P, Snapshot]):
    id_params = ("messages", "messages.*")

    def __init__(self, account: Account) -> None:
        self._account = account

    @abstractmethod
    def change(self, params: P, mailbox: Mailbox) -> Change: ...

    def observe(self, params: P, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        account = self._account
        snapshot = earlier or Snapshot.start(account, wire)
        imap, mailbox = wire.imap(account.imap), snapshot.mailbox
        change = self.change(params, mailbox)
        if params.query is None:
            snapshot.selected = mailbox.look_up(imap, params.messages, "messages")
        else:
            folder = mailbox.folders.named(params.query.folder, "query.folder")
            snapshot.selected = mailbox.matching(imap, folder, Matcher(params.query, account.timezone))
        _require_support(change, imap, snapshot)
        if isinstance(change, Moved):
            mailbox.examine(imap, change.target)
        return snapshot

    def advise(self, params: P, snapshot: Snapshot, wire: Wire) -> Snapshot:
        imap = wire.imap(self._account.imap)
        if len(snapshot.selected) > 1:
            snapshot.written_to = self._account.address_book.written_to(imap, snapshot.mailbox.folders)
        return snapshot

    def rehearse(self, params: P, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        mailbox = snapshot.mailbox
        change = self.change(params, mailbox)
        moved = change if isinstance(change, Moved) else None
        messages = [each for each in snapshot.selected if not moved or each.folder != moved.target]
        totals = {folder: mailbox.count(folder) for folder in {each.folder for each in messages}}
        requests: list[Request] = []
        effects: list[Effect] = []
        now_called: dict[str, str | None] = {}
        for number, batch in enumerate(_batches(messages)):
            requests.append(change.request(self._account.imap.url, [each.id for each in batch]))
            for index, message in enumerate(batch):
                effects.append(change.effect(message, number, stage, totals[message.folder]))
                now_called[message.id] = change.predict(message, mailbox, stage.minted(number, str(index)))
        warnings = []
        if not messages:
            why = "They are there already." if snapshot.selected else "No message matches."
            warnings = [Notice(code="nothing_matched", message=f"This step changes nothing. {why}")]
        elif not isinstance(change, Labelled):
            warnings = about_sweep(messages, self._account, snapshot.written_to, change.removes)
        after: list[Json] = [name for each in snapshot.selected if (name := now_called.get(each.id, each.id))]
        memo: dict[str, Json] = {}
        if moved:
            target = mailbox.examined[moved.target]
            memo = {"validity": target.validity, "first_uid": target.next_uid, "to_trash": moved.removes}
        return Rehearsed(
            requests,
            effects,
            snapshot,
            warnings,
            pinned={"messages": [each.id for each in messages], "query": None},
            yields={"messages": after, "count": len(messages)},
            memo=memo,
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        return wire.imap(self._account.imap).send(request)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        return list(trace(step, acts, wire.imap(self._account.imap)))


class Move(_File[MoveParams]):
    name = "mail.move"
    params = MoveParams

    def change(self, params: MoveParams, mailbox: Mailbox) -> Change:
        target = mailbox.folders.named(params.to_folder, "to_folder")
        return Moved(target, removes=target == mailbox.folders.used_as("trash"))


class Trash(_File[Selection]):
    name = "mail.trash"
    params = Selection

    def change(self, params: Selection, mailbox: Mailbox) -> Change:
        return Moved(mailbox.folders.needed_as("trash"), removes=True)


class Delete(_File[Selection]):
    name = "mail.delete"
    params = Selection

    def change(self, params: Selection, mailbox: Mailbox) -> Change:
        return Erased()


class Label(_File[LabelParams]):
    name = "mail.label"
    params = LabelParams

    def change(self, params: LabelParams, mailbox: Mailbox) -> Change:
        return Labelled(params.wanted)


def _batches(messages: Sequence[Stored]) -> Iterator[list[Stored]]:
    by_folder = defaultdict(list)
    for message in messages:
        by_folder[message.folder].append(message)
    for held in by_folder.values():
        for start in range(0, len(held), _BATCH):
            yield held[start : start + _BATCH]


def _require_support(change: Change, imap: Imap, snapshot: Snapshot) -> None:
    expunges = isinstance(change, Erased) or (isinstance(change, Moved) and not imap.can("MOVE"))
    if expunges and not imap.can("UIDPLUS"):
        problem = "The IMAP server lacks UIDPLUS, so removing these could take other messages along."
        raise Blocked("unsupported", f"{problem} Use a mail program.")
    if isinstance(change, Erased) and imap.can("X-GM-EXT-1"):
        roles = {snapshot.mailbox.folders.role_of(folder) for folder in {each.folder for each in snapshot.selected}}
        if roles - {"trash", "junk", "drafts"}:
            problem = "Outside its Trash, Gmail only takes a label off a deleted message."
            raise Blocked("unsupported", f"{problem} Use mail.trash first.")
