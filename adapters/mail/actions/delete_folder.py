"""mail.delete_folder, which never deletes mail. A folder must be empty, and a label is first taken off its mail."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Effect,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Resource,
    Stage,
    Undoing,
    WayBack,
    Wire,
    counted,
    in_quotes,
    listing,
)
from foreshow.adapters.mail.actions.folders import RULES_NOT_SEARCHED, CreateFolder, owners_folder
from foreshow.adapters.mail.actions.way_back import way_back
from foreshow.adapters.mail.backend import Backend, Snapshot
from foreshow.adapters.mail.mailbox.changes import Labelled
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.params import FolderParams, Query, means_flag

_OF_A_LABEL = (
    "The label can be made again and put back on this mail. Its colour, its filters, and its place on mail in the "
    "trash or spam do not come back."
)


class DeleteFolder(Action[FolderParams, Snapshot]):
    name = "mail.delete_folder"
    description = "Delete an empty folder, or a Gmail label, whose mail stays."
    params = FolderParams

    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    def observe(self, params: FolderParams, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        mailbox = snapshot.mailbox
        name = owners_folder(mailbox, params.name, "deleted")
        if inner := mailbox.folders.inside(name):
            problem = f"The folder {in_quotes(name)} holds {listing([*map(in_quotes, inner)], 5)}."
            raise Blocked("unsupported", f"{problem} Delete or rename what is inside it in an earlier step.", "name")
        self._backend.prepare_folder(mailbox, name, creates=False)
        # An undo could not put back a label whose name stands for a flag.
        keeps_mail = mailbox.is_label(name) and not means_flag(name)
        if not mailbox.is_label(name) and mailbox.total(name) and (count := mailbox.count(name)):
            raise _not_empty(name, count)
        snapshot.selected = mailbox.matching(name, Matcher(Query(folder=name), mailbox.person))
        if snapshot.selected and not keeps_mail:
            raise _not_empty(name, len(snapshot.selected))
        if snapshot.selected:
            self._backend.prepare_filing(mailbox, Labelled({name: False}), snapshot.selected)
        return snapshot

    def rehearse(self, params: FolderParams, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        mailbox, held = snapshot.mailbox, snapshot.selected
        name = mailbox.folders.named(params.name, "name")
        is_label, off = mailbox.is_label(name), Rehearsed[None]([], [])
        if held:
            off = self._backend.plan_filing(mailbox, Labelled({name: False}), held, stage)
        effect = _effect(self._backend.folder_id(mailbox, name), name, is_label, len(off.requests), done=False)
        request = self._backend.plan_folder(mailbox, name, False, stage)
        again = Undoing(account=stage.account, action=CreateFolder.name, params={"name": name})
        relabelling = way_back(off.effects, stage.account, {})
        return Rehearsed(
            [*off.requests, request],
            [effect, *off.effects],
            snapshot,
            memo={**off.memo, "is_label": is_label},
            way_back=WayBack(
                steps=(again, *(relabelling.steps if relabelling else ())),
                note=_OF_A_LABEL if is_label else "The folder can be made again.",
            ),
            examined=[RULES_NOT_SEARCHED],
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        shown, last = step.effects[0], len(step.requests) - 1
        assert shown.kind == "resource"
        is_listed = shown.name in self._backend.open(wire).folders.names
        wire.require_as_approved(step)
        is_gone = not is_listed and any(each.number == last and each.answer != "refused" for each in acts)
        deleted = [_effect(shown.id, shown.name, bool(step.memo["is_label"]), last, done=True)] if is_gone else []
        return [*deleted, *(self._backend.read_back_filing(step, acts[:last], wire) if last else ())]

    def way_back(self, step: PlannedStep, observed: Sequence[Effect], is_done: bool) -> WayBack | None:
        is_gone = any(each.kind == "resource" and each.type == "mail.folder" for each in observed)
        return step.way_back if is_gone else way_back(observed, step.account, {})


def _not_empty(name: str, count: int) -> Blocked:
    problem = f"The folder {in_quotes(name)} holds {counted(count, 'message')}, and only an empty one can be deleted."
    remedy = "Empty it in an earlier step: mail.move or mail.trash, with a `query` for that `folder`."
    return Blocked("unsupported", f"{problem} {remedy}", "name")


def _effect(folder_id: str, name: str, is_label: bool, request: int, done: bool) -> Resource:
    verb, what = "Deleted" if done else "Deletes", "label" if is_label else "empty folder"
    return Resource(
        summary=f"{verb} the {what} {in_quotes(name)}{', and none of its mail' if is_label else ''}.",
        group=f"{verb} {{count}} {what}s: {{names}}.",
        reversibility="compensable" if is_label else "reversible",
        basis="observed" if done else "request",
        request=request,
        change="delete",
        type="mail.folder",
        id=folder_id,
        name=name,
    )
