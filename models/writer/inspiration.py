"""Which of the notebook's ideas a request is given, and what an idea says about its line."""

import math
import random
import re
from collections.abc import Sequence

from catchline.engine.text.phrases import mentions
from catchline.engine.text.shape import tags
from catchline.engine.text.similarity import content_stems
from catchline.engine.writing import Angle, WriteJob
from catchline.models.writer.corpus import Idea

_SHORTEST_LIMIT = 40
_SPARE_IDEAS = 2
_HEAD_START = 1.5  # Beside wordings, readers pass far fewer free lines than the critic expects.


def takes_ideas(job: WriteJob) -> bool:
    """Only an English slogan that has room for a whole thought, and nothing else that it must say."""
    rules = job.rules
    if job.style != "slogan" or job.brief.language != "en" or (rules.max_chars or 10_000) < _SHORTEST_LIMIT:
        return False
    return all(job.angle_weights.values()) and not (rules.include or rules.shape or rules.rhyme or job.recipes)


def pick(job: WriteJob, ideas: Sequence[Idea], rng: random.Random) -> list[Idea]:
    """The likeliest ideas that the campaign has not used. They are fewer the more the user has said."""
    brief, count = job.brief, job.n + _SPARE_IDEAS
    if brief.tone or job.note or job.good:  # An idea brings its own voice.
        count = job.n // 2
    elif brief.details or brief.audience:
        count = 2 * job.n // 3

    def weakness(idea: Idea) -> float:
        return 0.15 * rng.random() + 0.012 * len(idea.text.split()) - 0.1 * idea.mark - idea.fit

    taken = [content_stems(line) for line in (*job.seen, *job.good, *job.bad)]
    product, picked = content_stems(brief.product), list[Idea]()
    for idea in sorted(ideas, key=weakness):
        words = content_stems(idea.text) - product
        used = any(2 * len(words & other) >= max(1, len(words)) for other in taken)
        if len(picked) < count and not used and not any(mentions(idea.text, word) for word in job.rules.avoid):
            picked.append(idea)
            taken.append(words)
    return picked


def angle_of(text: str) -> Angle:
    """An idea is worded with no angle asked for, so the line's form has to tell."""
    if "?" in text:
        return "question"
    if re.search(r"[.;] |\b(?:not|but|instead)\b", text):
        return "contrast"
    first = tags(text)[0]
    return "dare" if first == "VERB" else "image" if first == "DET" else "benefit"


def wording_odds(idea: Idea, merit: float) -> float:
    """The critic's log-odds for a line, given what is known of its idea. A logistic fit to graded wordings."""
    return 0.75 * merit + 1.7 * math.log(idea.fit) + 0.45 * (idea.mark - 3) + _HEAD_START
