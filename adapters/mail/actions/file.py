"""mail.move, mail.trash, mail.delete and mail.label. A query is frozen to exact messages here."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from foreshow.adapters.kit import (
    Act,
    Action,
    Effect,
    Json,
    Notice,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Resource,
    Stage,
    WayBack,
    Wire,
    Without,
    brief,
    in_quotes,
)
from foreshow.adapters.mail.actions.way_back import way_back
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK, Backend, Snapshot
from foreshow.adapters.mail.mailbox.changes import Change, Erased, Labelled, Moved
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.params import LabelParams, MoveParams, Selection
from foreshow.adapters.mail.people.correspondents import recipients
from foreshow.adapters.mail.preview.cautions import about_sweep

P = TypeVar("P", bound=Selection)


class Filing(Action[P, Snapshot]):
    id_params = ("messages", "messages.*")

    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    @abstractmethod
    def change(self, params: P, mailbox: Mailbox) -> Change: ...

    def select(self, params: P, mailbox: Mailbox, wire: Wire) -> list[Stored]:
        if params.query is None:
            return mailbox.look_up(params.messages, "messages")
        matcher = Matcher(params.query, mailbox.person, wire)
        if mailbox.folders.means_all(params.query.folder):
            return mailbox.matching_everywhere(matcher)
        return mailbox.matching(mailbox.folders.named(params.query.folder, "query.folder"), matcher)

    def observe(self, params: P, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        mailbox = snapshot.mailbox
        change = self.change(params, mailbox)
        snapshot.selected = self.select(params, mailbox, wire)
        snapshot.attached = mailbox.with_attachments(snapshot.selected) if "has_attachments" in wire.wanted else None
        self._backend.prepare_filing(mailbox, change, snapshot.selected)
        return snapshot

    def advise(self, params: P, snapshot: Snapshot, wire: Wire) -> Snapshot:
        snapshot.selected = snapshot.mailbox.screened(snapshot.selected)
        if len(snapshot.selected) > 1:
            snapshot.written_to = self._backend.written_to(snapshot.mailbox)
        return snapshot

    def rehearse(self, params: P, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        mailbox, messages = snapshot.mailbox, snapshot.selected
        change = self.change(params, mailbox)
        source = params.query.folder if params.query else getattr(params, "from_folder", None)
        is_all = bool(params.query and mailbox.folders.means_all(params.query.folder))
        source = mailbox.folders.named(source, "from_folder") if source and not is_all else ""
        source = str(stage.approved.memo["source"]) if stage.approved else source
        if not isinstance(change, Labelled) and not self.only_to_undo:
            target = change.target if isinstance(change, Moved) else ""
            messages = [mailbox.seen_from(each, source, target) for each in messages]
        messages = [each for each in messages if not (isinstance(change, Moved) and each.folder == change.target)]
        roles = {each.id: found for each in messages if (found := _other_roles(each, mailbox))}
        approved = stage.approved.effects if stage.approved else ()
        shown = {each.id: each for each in approved if each.kind == "resource"}
        messages = [each.titled_as(shown[each.id].name) if each.id in shown else each for each in messages]
        planned = self._backend.plan_filing(mailbox, change, messages, stage)
        warnings, unsearched = [], mailbox.not_searched if is_all else mailbox.unsearched if params.query else ""
        if not messages:
            why = "They are there already." if snapshot.selected else f"No message matches. {unsearched}".strip()
            warnings = [Notice(code="nothing_matched", message=f"This step changes nothing. {why}")]
        elif not isinstance(change, Labelled):
            warnings = about_sweep(messages, mailbox.person, snapshot.written_to, change.removes)
        after: list[Json] = [name for each in snapshot.selected if (name := mailbox.name_now(each.id))]
        return Rehearsed(
            planned.requests,
            _with_facts(
                planned.effects, snapshot.attached, roles, _sent_to(messages, mailbox) if change.discards else {}
            ),
            snapshot,
            [*warnings, *planned.warnings],
            where={"Search": unsearched} if unsearched else {},
            relies={**planned.relies, **(_placed(messages) if change.discards else {})},
            pinned={"messages": [each.id for each in messages], "query": None},
            yields={"messages": after, "count": len(messages)},
            memo={**planned.memo, "source": source},
            way_back=_way_back(
                planned.effects, stage.account, {each.id: mailbox.name_now(each.id) for each in messages}
            ),
            examined=[NOTHING_CAN_BREAK],
            hazards=_starred_since(messages, shown) if change.discards else {},
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        return self._backend.read_back_filing(step, acts, wire)

    def narrow(self, params: P, step: PlannedStep, without: Without) -> Mapping[str, Json] | None:
        listed: Any = step.pinned["messages"]
        kept: list[Json] = [each for each in listed if each not in without.items]
        # In Gmail, a query's folder says which label a move takes off.
        source = {"from_folder": step.memo["source"] or None} if isinstance(params, MoveParams) and params.query else {}
        return {"messages": kept, "query": None, **source} if kept else None

    def way_back(self, step: PlannedStep, observed: Sequence[Effect], is_done: bool) -> WayBack | None:
        new_ids = {each.id: str(each.facts.get("new_id", each.id)) for each in observed if each.kind == "resource"}
        return _way_back(observed, step.account, new_ids)


class Move(Filing[MoveParams]):
    name = "mail.move"
    description = "Move mail to a folder. Give `messages` (ids) or a `query`."
    params = MoveParams

    def change(self, params: MoveParams, mailbox: Mailbox) -> Change:
        target = mailbox.folders.named(params.to_folder, "to_folder")
        role = mailbox.folders.role_of(target)
        return Moved(target, removes=role == "trash", as_spam=role == "junk")


class Trash(Filing[Selection]):
    name = "mail.trash"
    description = "Move mail to the trash, from where it can be put back. Give `messages` (ids) or a `query`."
    params = Selection

    def change(self, params: Selection, mailbox: Mailbox) -> Change:
        return Moved(mailbox.folders.needed_as("trash"), removes=True)


class Delete(Filing[Selection]):
    name = "mail.delete"
    description = "Delete mail for good; prefer trashing it. Give `messages` (ids) or a `query`."
    params = Selection

    def change(self, params: Selection, mailbox: Mailbox) -> Change:
        return Erased()


class Label(Filing[LabelParams]):
    name = "mail.label"
    description = "Add or remove labels, such as read, unread or flagged. Give `messages` (ids) or a `query`."
    params = LabelParams

    def change(self, params: LabelParams, mailbox: Mailbox) -> Change:
        return Labelled(params.wanted)


def _way_back(effects: Sequence[Effect], account: str, new_ids: Mapping[str, str | None]) -> WayBack | None:
    found = way_back(effects, account, new_ids)
    if found and any(each.kind == "resource" and each.type == "mail.label" for each in effects):
        return found.model_copy(update={"note": f"{found.note} The new label stays, empty."})
    if found and any("labels_lost" in each.facts for each in effects):
        return found.model_copy(update={"note": f"{found.note} Its labels do not come back."})
    return found


def _starred_since(messages: Sequence[Stored], shown: Mapping[str, Resource]) -> dict[str, str]:
    """Return a hazard for each message that was starred since the preview, since a star means that it matters to the
    owner.
    """
    return {
        f"starred {each.id}": f"The mail {in_quotes(brief(each.title))} has been starred since the preview."
        for each in messages
        if each.id in shown and each.has("\\Flagged") and "\\flagged" not in str(shown[each.id].facts["flags"]).lower()
    }


def _placed(messages: Sequence[Stored]) -> dict[str, Json]:
    """Return each message's labels as facts to rely on.

    Where folders are labels, the owner can rescue a message by changing one.
    """
    return {f"message {each.id}.place": ", ".join(each.folders) for each in messages if each.folders is not None}


def _other_roles(message: Stored, mailbox: Mailbox) -> list[Json]:
    """List the roles of a message's folders, so that a rule about "sent" or "the archive" holds whatever this mailbox
    calls them.
    """
    held = (role for role, name in mailbox.folders.by_role.items() if name and mailbox.is_in(message, name))
    return [role for role in held if role not in ("all", message.folder.lower())]


def _sent_to(messages: Sequence[Stored], mailbox: Mailbox) -> dict[str, Json]:
    """Return the first few recipients of each message that is from the owner, by id."""
    is_owner = cache(mailbox.person.is_owner)
    own = (each for each in messages if is_owner(each.headers.sender))
    return {each.id: [one.address for one in recipients(each.headers)[:10]] for each in own}


def _with_facts(
    effects: Sequence[Effect], attached: set[str] | None, roles: Mapping[str, Json], sent_to: Mapping[str, Json]
) -> list[Effect]:
    def told(effect: Effect) -> Effect:
        name = getattr(effect, "id", "")
        more = {"roles": roles[name]} if name in roles else {}
        more |= {"sent_to": sent_to[name]} if name in sent_to else {}
        more |= {} if attached is None else {"has_attachments": name in attached}
        return effect.model_copy(update={"facts": effect.facts | more}) if more else effect

    return [*(map(told, effects) if roles or sent_to or attached is not None else effects)]
