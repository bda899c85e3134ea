"""Hold a plan against the words in which a person asked for it, with no language model.

`asks` reads the words, `deeds` sums up the plan's effects, and `comparison` runs the checks on each pair. A check
speaks only if it can show both sides. Words that it cannot read are ignored, so silence proves nothing.
"""

from foreshow.contracts.asked.comparison import differences
from foreshow.contracts.asked.world import Read, World

__all__ = ["Read", "World", "differences"]
