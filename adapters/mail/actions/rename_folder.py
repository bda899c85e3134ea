"""mail.rename_folder, which takes the folders inside it along."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Effect,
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
    in_quotes,
)
from foreshow.adapters.mail.actions.folders import RULES_NOT_SEARCHED, owners_folder
from foreshow.adapters.mail.backend import Backend, Snapshot
from foreshow.adapters.mail.mailbox.folders import Folders
from foreshow.adapters.mail.params import RenameParams


class RenameFolder(Action[RenameParams, Snapshot]):
    name = "mail.rename_folder"
    description = "Rename a folder or label."
    params = RenameParams

    def __init__(self, backend: Backend[Any]) -> None:
        self._backend = self.context = backend

    def observe(self, params: RenameParams, earlier: Snapshot | None, wire: Wire) -> Snapshot:
        snapshot = self._backend.snapshot(wire)
        if (old := owners_folder(snapshot.mailbox, params.name, "renamed")) != params.new_name:
            require_harmless(snapshot.mailbox.folders, old, params.new_name)
            self._backend.prepare_renaming(snapshot.mailbox, params.new_name)
        return snapshot

    def rehearse(self, params: RenameParams, snapshot: Snapshot, stage: Stage) -> Rehearsed[Snapshot]:
        mailbox, new = snapshot.mailbox, params.new_name
        if (old := mailbox.folders.named(params.name, "name")) == new:
            message = f"This step changes nothing. The folder is called {in_quotes(new)} already."
            return Rehearsed([], [], snapshot, [Notice(code="nothing_matched", message=message)], yields={"name": new})
        names = _new_names(mailbox.folders, old, new)
        ids = [self._backend.folder_id(mailbox, each) for each in names]
        requests = self._backend.plan_renaming(mailbox, names)
        effects = [
            _effect(ids[number], before, after, min(number, len(requests) - 1), done=False)
            for number, (before, after) in enumerate(names.items())
        ]
        undoing = Undoing(account=stage.account, action=self.name, params={"name": new, "new_name": old})
        return Rehearsed(
            requests,
            effects,
            snapshot,
            yields={"name": new},
            way_back=WayBack(steps=(undoing,), note="The folder can be given its old name again."),
            examined=[RULES_NOT_SEARCHED],
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        return self._backend.execute(request, wire)

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        held = self._backend.open(wire).folders.names
        wire.require_as_approved(step)
        sent = {each.number for each in acts if each.answer != "refused"}
        return [
            _effect(each.id, each.name, new, each.request, done=True)
            for each in step.effects
            if each.kind == "resource" and each.after and each.request in sent
            if (new := str(each.after["name"])) in held and each.name not in held
        ]

    def way_back(self, step: PlannedStep, observed: Sequence[Effect], is_done: bool) -> WayBack | None:
        """The outer folder is renamed first, and renaming it back takes along whichever others followed it."""
        return step.way_back if observed else None


def require_harmless(folders: Folders, old: str, new: str) -> None:
    """Block a name that is taken, or that would change what the folder is for."""
    if folders.delimiter and new.startswith(old + folders.delimiter):
        raise Blocked("unsupported", "A folder cannot go inside itself. Choose another name.", "new_name")
    if folders.without(old).is_named(new) or folders.inside(new):
        remedy = "Choose another name, or use mail.move to merge the two."
        raise Blocked("unsupported", f"There is a folder {in_quotes(new)} already. {remedy}", "new_name")
    after = folders.renaming(_new_names(folders, old, new))
    if after.is_bin(new) and not folders.is_bin(old):
        problem = f"As {in_quotes(new)}, its mail would be in the trash or junk."
        raise Blocked("unsupported", f"{problem} For that, use mail.trash or mail.move.", "new_name")
    if folders.is_bin(old) and not after.is_bin(new):
        problem = f"As {in_quotes(new)}, its mail would leave the trash or junk."
        raise Blocked("unsupported", f"{problem} For that, use mail.move.", "new_name")
    if after.by_role != folders.by_role:
        problem = f"A folder called {in_quotes(new)} would be taken for one of the mailbox's special folders."
        raise Blocked("unsupported", f"{problem} Choose another name.", "new_name")


def _new_names(folders: Folders, old: str, new: str) -> dict[str, str]:
    return {each: new + each.removeprefix(old) for each in (old, *sorted(folders.inside(old)))}


def _effect(folder_id: str, old: str, new: str, request: int, done: bool) -> Resource:
    verb = "Renamed" if done else "Renames"
    return Resource(
        summary=f"{verb} the folder {in_quotes(old)} to {in_quotes(new)}.",
        group=f"{verb} {{count}} folders: {{names}}.",
        reversibility="reversible",
        basis="observed" if done else "request",
        request=request,
        change="update",
        type="mail.folder",
        id=folder_id,
        name=old,
        before={"name": old},
        after={"name": new},
    )
