"""Reading the daemon's answers."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")


def parsed(kind: type[M], answer: object) -> M:
    """Parse an answer, and ignore any field that a later release of the daemon has added."""
    return kind.model_validate(answer, extra="ignore")
