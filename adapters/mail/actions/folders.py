"""mail.create_folder, and mail.remove_folder, which undoes it while the folder is empty."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Effect,
    Examined,
    Notice,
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
)
from foreshow.adapters.mail.backend import NOTHING_CAN_BREAK, Backend, Snapshot
from foreshow.adapters.mail.mailbox.query import Matcher
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.params import FolderParams, Query

RULES_NOT_SEARCHED = Examined(about="breakage", not_searched=("rules that file mail into it",))


def owners_folder(mailbox: Mailbox, given: str, verb: str) -> str:
    """Return the folder of this name, unless the mailbox needs it or one inside it."""
    folders = mailbox.folders
    name = folders.named(given, "name")
    if special := next(filter(folders.is_special, [name, *folders.inside(name)]), None):
        problem = f"{in_quotes(special)} is one of the mailbox's special folders, on which mail programs rely."
        raise Blocked("unsupported", f"{problem} Only a folder that the owner made can be {verb}.", "name")
    return name


class _Folder(Action[FolderParams, Snapshot]):
    params = FolderParams
    creates: bool

    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        mailbox, (shown,) = self._backend.open(wire), step.effects
        wire.require_as_approved(step)
        assert shown.kind == "resource"
        if acts[0].answer == "refused" or (shown.name in mailbox.folders.names) != self.creates:
            return []
        made = self._backend.folder_id(mailbox, shown.name) if self.creates else shown.id
        return [self._effect(made, shown.name, done=True)]

    def _effect(self, folder_id: str, name: str, done: bool) -> Resource:
        verb = ("Create" if self.creates else "Remove") + ("d" if done else "s")
        what = "folder" if self.creates else "empty folder"
        return Resource(
            summary=f"{verb} the {what} {in_quotes(name)}.",
            group=f"{verb} {{count}} {what}s: {{names}}.",
            reversibility="reversible",
            basis="observed" if done else "request",
            change="create" if self.creates else "delete",
            type="mail.folder",
            id=folder_id,
            name=name,
        )


class CreateFolder(_Folder):
    name = "mail.create_folder"
    description = "Make a folder, or in Gmail a label."
    creates = True

    def observe(self, params: FolderParams, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        if not snapshot.mailbox.folders.is_named(params.name):
            self._backend.prepare_folder(snapshot.mailbox, params.name, creates=True)
        return snapshot

    def rehearse(self, params: FolderParams, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        mailbox, name = snapshot.mailbox, params.name
        if mailbox.folders.is_named(name):
            name = mailbox.folders.named(name, "name")
            message = f"This step changes nothing. The folder {in_quotes(name)} exists already."
            return Rehearsed([], [], snapshot, [Notice(code="nothing_matched", message=message)], yields={"name": name})
        request = self._backend.plan_folder(mailbox, name, True, stage)
        undoing = Undoing(account=stage.account, action=RemoveFolder.name, params={"name": name})
        return Rehearsed(
            [request],
            [self._effect(self._backend.folder_id(mailbox, name), name, done=False)],
            snapshot,
            yields={"name": name},
            way_back=WayBack(steps=(undoing,), note="The folder can be removed again while it is empty."),
            examined=[NOTHING_CAN_BREAK],
        )


class RemoveFolder(_Folder):
    name = "mail.remove_folder"
    only_to_undo = True
    creates = False

    def observe(self, params: FolderParams, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        mailbox, name = snapshot.mailbox, params.name
        if name not in mailbox.folders.names:
            raise Blocked("changed_since", f"The folder {in_quotes(name)} has been renamed or removed since.")
        if inner := mailbox.folders.inside(name):
            raise Blocked("changed_since", f"The folder {in_quotes(name)} now holds the folder {in_quotes(inner[0])}.")
        if held := mailbox.matching(name, Matcher(Query(folder=name), mailbox.person)):
            raise Blocked("changed_since", f"The folder {in_quotes(name)} now holds {counted(len(held), 'message')}.")
        self._backend.prepare_folder(mailbox, name, creates=False)
        return snapshot

    def rehearse(self, params: FolderParams, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        effect = self._effect(self._backend.folder_id(snapshot.mailbox, params.name), params.name, done=False)
        request = self._backend.plan_folder(snapshot.mailbox, params.name, False, stage)
        undoing = Undoing(account=stage.account, action=CreateFolder.name, params={"name": params.name})
        return Rehearsed(
            [request],
            [effect],
            snapshot,
            way_back=WayBack(steps=(undoing,), note="The folder can be made again."),
            examined=[RULES_NOT_SEARCHED],
        )
