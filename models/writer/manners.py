"""How a line is sampled, kept apart from its rivals and stopped early, according to what it has to do."""

import math
from typing import NamedTuple


class Manner(NamedTuple):
    temperatures: tuple[float, ...]
    """For each token in turn. The last holds from then on."""
    grace: float
    """How many tokens a branch has before it may be stopped for lack of promise."""
    first_words: tuple[int, float] | None = None
    """How many branches may share a first word: a number, or a share of the tries if that is more. None for any."""
    least: float = -6.0
    """Below this log-probability, a fresh opening is not worth a try."""


FREE = Manner((0.85, 0.7, 0.5), grace=2, first_words=(3, 0.25))
"""Lines part at their openings, then keep to what makes sense."""
RULED = Manner((0.85, 0.7, 0.65), grace=3)
"""Any cooler, and a branch is too sure of its own way to bend to a rule. The rules take their own toll of branches."""
WORDING = Manner((0.4, 0.3), grace=math.inf, first_words=(1, 0), least=-3.5)
"""An idea is best worded the likeliest way, and its point comes too late to be judged by the opening."""
