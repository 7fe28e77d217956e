"""From any writer's candidates to the lines shown: those that pass every check, best first, each unlike the rest."""

import math
import re
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter

from catchline.engine.text.checker import violations
from catchline.engine.text.claims import offers
from catchline.engine.text.keywords import keywords
from catchline.engine.text.language import in_language
from catchline.engine.text.lexicon import zipf
from catchline.engine.text.phrases import contains, fold, mentions, plain_words, unquote, without
from catchline.engine.text.screening import objection
from catchline.engine.text.shape import shape_distance
from catchline.engine.text.similarity import near_copy
from catchline.engine.writing import Angle, Draft, WriteJob
from catchline.models.writer.corpus import Idea, corpus, wordings
from catchline.models.writer.inspiration import room
from catchline.models.writer.prompts import EXAMPLE_BRANDS, EXAMPLE_LINES

CARD_LINES = 10
_DOUBTFUL = 0.5  # Below these log-odds, most lines with a required phrase were graded senseless or forced.
_STOCK_LEAD = 1.5  # Beside wordings, readers pass far fewer free lines than the critic expects.
_ECHO = re.compile(r"^(brand|product|idea|facts|audience|tone|liked|disliked|use|slogans?|write one)\b.{0,12}:", re.I)
_STANDS_ALONE = re.compile(r"(?:^|[,.;:!?–—]| - ) ?(?:and )?\ufffc ?(?=$|[,.;:!?–—]|- )")


@cache
def _taught() -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(plain_words(line.text)) for entry in (*corpus(), *wordings()) for line in entry.lines)


def selling_points(job: WriteJob) -> tuple[str, ...]:
    """What an ad should often name, though no rule requires it: the brief's first offer, and the brand."""
    if not job.rules.format:
        return ()
    points = [*offers(job.brief.details)[:1], job.brief.brand]
    room = (job.rules.max_chars or 10_000) - sum(len(phrase) + 1 for phrase in job.rules.include) - 8
    return tuple(
        point
        for point in points
        if point and len(point) <= room and not any(mentions(point, b) for b in job.rules.avoid)
    )


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(-30.0, min(30.0, log_odds))))


@dataclass(frozen=True)
class _Candidate:
    draft: Draft
    merit: float
    opening: tuple[str, ...]
    frame: tuple[str, ...]
    """Its first and last words."""
    own_words: frozenset[str]
    """Its content words, less the product's and those that the rules put in every line."""
    runs: frozenset[tuple[str, ...]]
    """Each three words in a row that hold one of those."""
    idea: Idea | None


@dataclass
class Shortlist:
    job: WriteJob
    _candidates: list[_Candidate] = field(default_factory=list)
    _met: set[tuple[str, ...]] = field(default_factory=set)

    @property
    def enough(self) -> int:
        """The fewest lines that a hard request settles for. A search ad is wanted whole."""
        return self.job.n if self.job.rules.format == "google" else math.ceil(2 * self.job.n / 3)

    def admit(self, raw: str, idea: Idea | None = None) -> str | None:
        """The line as it would be shown, or None if it may not be, or has been offered before."""
        job, text = self.job, self._tidy(raw)
        words = tuple(plain_words(text))
        if not words or words in self._met or words in _taught() or (idea and words == tuple(plain_words(idea.text))):
            return None
        self._met.add(words)
        if violations(text, job.rules) or objection(text, job.rules) or self._garbles_brand(text):
            return None
        if _ECHO.match(text) or any(contains(text, b) and not contains(job.rules.given, b) for b in EXAMPLE_BRANDS):
            return None
        if set(words) <= set(plain_words(f"{job.brief.brand or ''} {job.brief.product}")) and job.style == "slogan":
            return None
        if not in_language(text, job.brief.language, job.rules.given):
            return None
        earlier = (*EXAMPLE_LINES, *job.seen, *job.good, *job.bad)
        return None if any(near_copy(text, line, job.rules.include) for line in earlier) else text

    def add(
        self,
        text: str,
        log_odds: float,
        angle: Angle | None = None,
        recipe: int | None = None,
        idea: Idea | None = None,
    ) -> None:
        """Enter an admitted line, with the log-odds that it is presentable."""
        job, words = self.job, plain_words(text)
        distance = shape_distance(text, job.rules.shape) if job.rules.shape else 0
        merit = log_odds - 20 * distance + 0.9 * sum(contains(text, point) for point in selling_points(job))
        if not job.rules.shape:  # A required phrase that is a clause to itself has been listed or bolted on.
            merit -= 0.8 * len(_STANDS_ALONE.findall(without(text, job.rules.include)))
        if idea:
            merit += _STOCK_LEAD
        if job.recipes:
            merit -= 1.5 * (2 if recipe is None else recipe / len(job.recipes))
        if job.preferred_words:
            merit -= 0.1 * abs(len(words) - job.preferred_words)
        if angle:
            merit += 0.5 * math.log(max(job.angle_weights.get(angle, 1.0), 1e-3))
        exact = distance == 0 if job.rules.shape else None
        draft = Draft(
            text=text, angle=angle, quality=sigmoid(log_odds), exact_shape=exact, recipe=recipe, stock=bool(idea)
        )
        required = {word for phrase in (*job.rules.include, job.brief.product) for word in plain_words(phrase)}
        content = {word for phrase in keywords(text) for word in plain_words(phrase)}
        own = frozenset(word.removesuffix("s")[:5] for word in content - required)
        stems = [word.removesuffix("s")[:5] for word in words]
        runs = frozenset(run for run in zip(stems, stems[1:], stems[2:], strict=False) if own.intersection(run))
        self._candidates.append(_Candidate(draft, merit, tuple(words[:2]), (*words[:1], *words[-1:]), own, runs, idea))

    def chosen(self) -> tuple[Draft, ...]:
        picked: list[Draft] = []
        merits = {candidate: candidate.merit for candidate in self._candidates}
        while merits and len(picked) < self.job.n:
            best = max(merits, key=merits.__getitem__)
            del merits[best]
            if not any(near_copy(best.draft.text, draft.text, self.job.rules.include) for draft in picked):
                picked.append(best.draft)
                merits = {c: merit - cost for c, merit in merits.items() if (cost := self._overlap(best, c)) < math.inf}
                if sum(draft.stock for draft in picked) >= room(self.job):
                    merits = {c: merit for c, merit in merits.items() if not c.idea}
        return tuple(picked)

    def sound(self) -> tuple[Draft, ...]:
        """The chosen lines, less up to a third of the card where a required phrase has probably spoilt them.

        Only for log-odds from the critic. An ad has places to fill and a bred line has genes to test, so those stay.
        """
        job, chosen = self.job, self.chosen()
        if not job.rules.include or job.rules.format or job.rules.shape or job.recipes:
            return chosen
        doubtful = sorted((draft for draft in chosen if draft.quality < sigmoid(_DOUBTFUL)), key=attrgetter("quality"))
        dropped = doubtful[: max(0, len(chosen) - self.enough)]
        return tuple(draft for draft in chosen if draft not in dropped)

    def _overlap(self, picked: _Candidate, other: _Candidate) -> float:
        """What it costs `other` to stand beside `picked`."""
        if picked.draft.recipe is not None and picked.draft.recipe == other.draft.recipe:
            return math.inf
        if picked.idea and picked.idea == other.idea:
            return math.inf
        cost = 0.15 * (picked.draft.angle == other.draft.angle) + 0.2 * (picked.opening[0] == other.opening[0])
        shared = len(picked.own_words & other.own_words)
        cost += 1.2 * shared / max(1, len(other.own_words))
        if picked.runs & other.runs:
            cost += 2
        elif shared > 1 or picked.frame == other.frame:  # A rewording.
            cost += 1
        if picked.opening == other.opening:
            # A fixed shape or a long list leaves too few openings to forbid a repeat.
            cost += 2 if self.job.rules.shape or self.job.n > CARD_LINES else math.inf
        return cost * min(1, 6 / self.job.n)

    def _tidy(self, raw: str) -> str:
        rules, text = self.job.rules, unquote(" ".join(raw.split()))
        if self.job.style == "headline" or violations(text, rules):
            bare = text[:-1] if re.search(r"\w[.!]$", text) else text
            text = bare if all(contains(bare, phrase) for phrase in rules.include) else text
        first = text.split(" ", 1)[0]
        return text[0].upper() + text[1:] if first.islower() and not text.startswith(rules.brand or "\0") else text

    def _garbles_brand(self, text: str) -> bool:
        """Whether the line gets the brand's name wrong: Brewlark as brewlark, or as Brewlock."""
        coined = [word for word in re.findall(r"\b[A-Z]\w+", self.job.brief.brand or "") if not zipf(fold(word))]
        if any(
            re.search(rf"\b{word.lower()}\b(?!\.\w)", text)
            for word in coined
            if word.lower() not in self.job.rules.given
        ):
            return True
        given = set(plain_words(f"{self.job.rules.given} {self.job.brief.brand or ''}"))
        names = [name for name in plain_words(self.job.brief.brand or "") if len(name) > 5]
        for word in map(fold, re.findall(r"\b[A-ZÀ-Þ]\w{5,}", text)):
            if word not in given and any(word[:5] == name[:5] and not name.startswith(word) for name in names):
                return True
        return False
