"""Which of the notebook's ideas a request is given, and what an idea says about its line."""

import math
import random
import re
from collections.abc import Sequence

from catchline.engine.text.shape import tags
from catchline.engine.text.similarity import content_stems, stems
from catchline.engine.writing import Angle, WriteJob
from catchline.models.writer.corpus import Idea

_SHORTEST_LIMIT = 40
_SPARE = 1.5
_SURE_FIT = 0.6


def takes_ideas(job: WriteJob) -> bool:
    """Only an English slogan that has room for a whole thought, and nothing else that it must say."""
    rules = job.rules
    if job.style != "slogan" or job.brief.language != "en" or (rules.max_chars or 10_000) < _SHORTEST_LIMIT:
        return False
    return all(job.angle_weights.values()) and not (rules.include or rules.shape or rules.rhyme or job.recipes)


def room(job: WriteJob) -> int:
    """How many of a card's lines may come from ideas. They are fewer the more the user has said."""
    if job.brief.tone or job.note or job.good:  # An idea brings its own voice.
        return job.n // 2
    return 2 * job.n // 3 if job.brief.details or job.brief.audience else job.n


def pick(job: WriteJob, ideas: Sequence[Idea], rng: random.Random) -> list[Idea]:
    """The likeliest ideas that the campaign has not used, with some to spare for the critic."""
    brief, count = job.brief, math.ceil(_SPARE * room(job))
    if all(idea.fit < _SURE_FIT for idea in ideas):  # The page may be for another business.
        count = min(count, job.n // 2)

    def weakness(idea: Idea) -> float:
        return 0.08 * rng.random() + 0.012 * len(idea.text.split()) - 0.2 * idea.mark - idea.fit

    taken = [content_stems(line) for line in (*job.seen, *job.good, *job.bad)]
    product, picked = content_stems(brief.product), list[Idea]()
    banned = [set(forms) for phrase in job.rules.avoid if (forms := stems(phrase))]  # "Pizza" rules out "pizzas" here.
    left = {idea: weakness(idea) for idea in ideas if not any(words <= set(stems(idea.text)) for words in banned)}
    while left and len(picked) < count:
        idea = min(left, key=left.__getitem__)
        del left[idea]
        words = content_stems(idea.text) - product
        if not any(2 * len(words & other) >= max(1, len(words)) for other in taken):
            picked.append(idea)
            taken.append(words)
            for other in left:  # Ideas that open alike are worded alike.
                left[other] += 0.02 * (other.text.split()[0] == idea.text.split()[0])
    return picked


def copies(idea: str, text: str) -> bool:
    """Whether a wording has followed its idea past the last place where it could naturally depart from it."""
    words = idea.lower().split()
    joint = max((place for place, word in enumerate(words) if word in ("and", "instead")), default=0)
    return text.lower().replace(",", "").split()[: joint + 1] == [word.strip(",") for word in words[: joint + 1]]


def distorts(idea: str, text: str) -> bool:
    """Whether a wording, finished or not, has made one of the slips that change what its idea says."""
    idea, text = idea.lower(), text.lower()
    if (pronoun := re.match(r"(?:they|it)\b", text)) and not re.search(rf"\b{pronoun[0]}\b", idea):
        return True  # It has lost its subject.
    ours = re.findall(r"\bwe (\w+)", idea)  # "We spin the wheel" is not "Spin the wheel".
    if any(verb in ours and f"you {verb}" not in idea for verb in re.findall(r"(?:^|[.,] )(\w+) ", text)):
        return True
    return any(f"instead of {verb}" in idea for verb in re.findall(r", not (\w+ing)\b", text))


def angle_of(text: str) -> Angle:
    """An idea is worded with no angle asked for, so the line's form has to tell."""
    if "?" in text:
        return "question"
    if re.search(r"[.;] |\b(?:not|but|instead)\b", text):
        return "contrast"
    first = tags(text)[0]
    return "dare" if first == "VERB" else "image" if first == "DET" else "benefit"


def wording_odds(idea: Idea, merit: float, fluency: float) -> float:
    """The log-odds that a wording is presentable. A logistic fit to graded wordings.

    `merit` is the critic's log-odds, and `fluency` the line's mean log-probability, which sinks when an idea is bent.
    """
    return 0.45 * merit + 3.1 * fluency + 1.2 * math.log(idea.fit) + 0.55 * (idea.mark - 3) + 0.6
