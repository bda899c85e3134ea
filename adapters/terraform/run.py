"""One plan's private folder: the copy of the sources, the saved plan, and the events of its apply."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from foreshow.adapters.kit import Json, Model


class Notes(Model):
    """What the checks of the sources found, for use after the preview."""

    root_module: str = "."
    given: str = ""  # the name of the file that holds the step's `variables`
    state: str = ""  # the path of a local state
    arguments: tuple[str, ...] = ()  # of `plan`
    secrets: tuple[Json, ...] = ()
    dynamic: frozenset[tuple[str, str, str]] = frozenset()
    allowed: tuple[tuple[str, str, str], ...] = ()  # each `Finding` that the owner allows


@dataclass
class Run:
    folder: Path

    def __post_init__(self) -> None:
        self.copy, self.data = self.folder / "sources", self.folder / "data"
        self.plan, self.shown, self.events = self.folder / "saved", self.folder / "saved.json", self.folder / "events"
        self.texts = self.folder / "texts.json"

    @cached_property
    def notes(self) -> Notes:
        return Notes.model_validate_json((self.folder / "notes.json").read_bytes())

    @property
    def root(self) -> Path:
        return self.copy / self.notes.root_module

    @property
    def rescued(self) -> Path:
        """Where Terraform writes a state that it cannot save."""
        return self.root / "errored.tfstate"

    def note(self, notes: Notes) -> None:
        (self.folder / "notes.json").write_text(notes.model_dump_json())
        self.notes = notes
