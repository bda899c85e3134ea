"""Parse a correction in English into clauses, with no language model.

`tokens` sorts the words into classes, `demands` splits the text into single requests, and `forms` matches each of those
against the ways to say each clause. A demand with even one unknown word gives no clause, and is reported as not
understood.
"""

from foreshow.contracts.english.reading import Puzzle, Reading, read, read_rule
from foreshow.contracts.english.scene import Scene

__all__ = ["Puzzle", "Reading", "Scene", "read", "read_rule"]
