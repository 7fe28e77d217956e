"""Decodes many candidate lines at once, each steered by a guide.

Without rules this is sampling, with the openings kept apart. A rule that makes a branch say what the model finds
unlikely puts strain on it; a branch under far more strain than its rivals is dropped, and the second choice of an
easier one takes its place.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from catchline.engine.writing import Angle
from catchline.models.writer.corpus import Idea
from catchline.models.writer.manners import Manner
from catchline.models.writer.sampling import Ask, Move, Option, draw
from catchline.models.writer.tree import Growth, Tree
from catchline.models.writer.vocabulary import Vocabulary

_FREE_KIN = 3
"""The most free branches that may share their first two words."""
_SLACK = 0.7  # Losing up to half the probability at a step is no strain.
_MARGIN = 3.5
_FORK_STRAIN = 1.0
_WORDS = re.compile(r"\w+|[^\w\s]")
_CULL = 0.13
_OWED_COST = 1.0
_KIN_COST = 0.5  # For each better line with the same opening, since a card shows only one of them.
_STRAGGLERS = 1 / 6  # A pass for so few of the lines still costs half as much as one for all.


class Guide(Protocol):
    """Keeps a line within its rules as it is written."""

    start: Hashable
    manner: Manner
    kin: int
    """Under hard rules, how many branches may share an opening; dropped ones are replaced. 0 for a free guide."""
    patience: float
    """The most strain that a branch may bear, however its rivals fare."""

    def bias(self, state: Hashable) -> Tensor:
        """Log-odds to add over the whole vocabulary, on the model's device."""

    def room(self, text: str) -> int:
        """How many characters may still be added."""

    def owed(self, text: str) -> int:
        """How many required phrases are still to come."""

    def pulls(self, state: Hashable, text: str) -> Sequence[Move]:
        """Tokens to consider however unlikely they are. These are not put to `step`."""

    def step(self, state: Hashable, text: str, token: int) -> Move | None:
        """The move that makes the line `text`, or None if the rules forbid it."""

    def may_end(self, state: Hashable, text: str) -> bool: ...


@dataclass(frozen=True, eq=False)
class Stem:
    """A way to ask for a line, and how many tries it gets."""

    tokens: Sequence[int]
    guide: Guide
    tries: int
    angle: Angle
    recipe: int | None = None
    idea: Idea | None = None


class Branch(NamedTuple):
    stem: Stem
    state: Hashable
    nodes: tuple[int, ...]
    """The stem's last node, then one for each token of the line."""
    tokens: tuple[int, ...] = ()
    text: str = ""
    log_probs: tuple[float, ...] = ()
    strain: float = 0.0
    ended: bool = False

    @property
    def words(self) -> tuple[str, ...]:
        """With its marks. Tokens will not do for telling openings apart, since one word may take several."""
        return tuple(_WORDS.findall(self.text))

    @property
    def opening(self) -> tuple[str, ...]:
        return self.words[:2]

    @property
    def doubt(self) -> float:
        """What its strain takes off its log-odds of being a good line."""
        return 0.15 * self.strain


@dataclass
class Search:
    """One request's branches."""

    stems: Sequence[Stem]
    parent: int
    vocabulary: Vocabulary
    generator: torch.Generator
    max_tokens: int = 96
    promise: Callable[[Sequence[Branch]], Sequence[float]] | None = None
    """Guesses how good unfinished lines will be."""
    fewest: int = 0
    """No branch is stopped for lack of promise once so few are left."""
    finished: list[Branch] = field(default_factory=list)
    live: list[Branch] = field(default_factory=list)
    spent: int = 0
    """Tokens decoded so far."""
    _rows: list[int] = field(default_factory=list)
    _places: Counter[Guide] = field(default_factory=Counter)

    def begin(self, growth: Growth) -> None:
        for stem in self.stems:
            self.live += [Branch(stem, stem.guide.start, (growth.add(self.parent, stem.tokens),))] * stem.tries
            self._places[stem.guide] += stem.tries
        self._rows = [growth.want(branch.nodes[-1]) for branch in self.live]

    def advance(self, logits: Tensor, growth: Growth) -> None:
        self.spent += len(set(self._rows))
        first = min(self._rows)
        asks = [self._ask(branch, row - first) for branch, row in zip(self.live, self._rows, strict=True)]
        drawn = draw(logits[first : max(self._rows) + 1], asks, self.vocabulary.widths, self.generator)
        rivals: dict[Guide, list[Iterator[Branch]]] = defaultdict(list)
        for branch, options in zip(self.live, drawn, strict=True):
            rivals[branch.stem.guide].append(self._children(branch, options))
        going_on = []
        for guide, families in rivals.items():
            for child in self._survivors(guide, families):
                if child.ended:
                    self.finished.append(child)
                    self._places[guide] -= 1
                elif len(child.tokens) < self.max_tokens:
                    going_on.append(child)
        if len(going_on) <= _STRAGGLERS * len(self.finished):
            going_on.clear()
        going_on = self._promising(going_on)
        self.live = [c._replace(nodes=(*c.nodes, growth.add(c.nodes[-1], c.tokens[-1:]))) for c in going_on]
        self._rows = [growth.want(branch.nodes[-1]) for branch in self.live]

    def _ask(self, branch: Branch, row: int) -> Ask:
        guide, schedule = branch.stem.guide, branch.stem.guide.manner.temperatures
        temperature = schedule[min(len(branch.tokens), len(schedule) - 1)]
        pulls = guide.pulls(branch.state, branch.text)
        return Ask(row, temperature, guide.bias(branch.state), guide.room(branch.text), pulls)

    def _children(self, branch: Branch, options: Iterator[Option]) -> Iterator[Branch]:
        """The allowed next steps, in sampled order. Rules are only consulted as far as the caller reads."""
        guide = branch.stem.guide
        for choice, log_prob, log_left in options:
            token = choice.token if isinstance(choice, Move) else choice
            tokens, state = (*branch.tokens, token), branch.state
            text = self.vocabulary.line(tokens)
            if ended := self.vocabulary.ends_line(token):
                if not (text and guide.may_end(state, text)):
                    continue
                tokens = branch.tokens
            elif move := choice if isinstance(choice, Move) else guide.step(state, text, token):
                state = move.state
            else:
                continue
            strain = branch.strain + max(0.0, -log_left - _SLACK)
            yield Branch(branch.stem, state, branch.nodes, tokens, text, (*branch.log_probs, log_prob), strain, ended)

    def _survivors(self, guide: Guide, families: list[Iterator[Branch]]) -> list[Branch]:
        if guide.manner.first_words:
            most, share = guide.manner.first_words
            families = self._apart(families, max(most, round(share * self._places[guide])), guide.manner.least)
        firsts = [(child, family) for family in families if (child := next(family, None))]
        firsts = [pair for pair in firsts if pair[0].strain <= guide.patience]
        if not firsts:
            return []
        firsts.sort(key=lambda pair: pair[0].strain)
        ceiling = firsts[0][0].strain + _MARGIN
        kept = [child for child, _ in firsts if child.strain <= ceiling]
        if not guide.kin:
            return kept
        spare = [child for child, _ in firsts if child.strain > ceiling]
        openings = Counter[tuple[str, ...]]()

        def has_place(child: Branch) -> bool:
            openings[opening := child.opening] += 1
            return len(opening) < 2 or openings[opening] <= guide.kin

        easy, kept = firsts[: len(kept)], list(filter(has_place, kept))
        if (vacant := self._places[guide] - len(kept)) > 0:
            for first, family in easy:
                # Once an opening is full, its forks could only be turned away.
                if not first.ended and (len(first.words) <= 2 or openings[first.opening] < guide.kin):
                    others = zip((1, 2), family, strict=False)
                    spare += [other._replace(strain=other.strain + depth * _FORK_STRAIN) for depth, other in others]
            spare.sort(key=lambda child: child.strain)
            kept += islice((c for c in spare if c.strain <= ceiling + _MARGIN and has_place(c)), vacant)
        return kept

    def _apart(self, families: list[Iterator[Branch]], per_first_word: int, least: float) -> list[Iterator[Branch]]:
        """Turns free branches away from crowded openings, since what follows an opening is nearly fixed."""
        crowds, paths = Counter[tuple[str, ...]](), set[tuple[Stem, tuple[int, ...]]]()

        def has_place(child: Branch) -> bool:
            words, path = tuple(child.text.split()), (child.stem, child.tokens)
            if child.ended or len(words) > 2:
                return True
            most = _FREE_KIN if len(words) == 2 else per_first_word
            if crowds[words] >= most or (len(words) == 2 and path in paths):
                return False
            crowds[words] += 1
            paths.add(path)
            return True

        parted: list[Iterator[Branch]] = []
        for family in families:
            if first := next(family, None):
                others = (child for child in family if child.log_probs[-1] > least)
                if child := next(filter(has_place, chain([first], others)), None):
                    parted.append(iter([child._replace(strain=first.strain)]))  # No rule turned it away.
        return parted

    def _promising(self, branches: list[Branch]) -> list[Branch]:
        """The least promising branches stop at each step, and nothing takes their places."""
        grown = [branch for branch in branches if len(branch.tokens) > branch.stem.guide.manner.grace]
        count = min(round(_CULL * len(grown)), len(branches) + len(self.finished) - self.fewest)
        if not self.promise or count <= 0:
            return branches
        ahead, prospects = Counter(branch.opening for branch in self.finished), []
        for promise, branch in sorted(zip(self.promise(grown), grown, strict=True), key=itemgetter(0), reverse=True):
            doubt = branch.doubt + _OWED_COST * branch.stem.guide.owed(branch.text)
            prospects.append((promise - doubt - _KIN_COST * ahead[opening := branch.opening], branch))
            ahead[opening] += 1
        doomed = {id(branch): branch for _, branch in nsmallest(count, prospects, itemgetter(0))}
        self._places.subtract(branch.stem.guide for branch in doomed.values())
        return [branch for branch in branches if id(branch) not in doomed]


@torch.no_grad()
def decode(tree: Tree, growth: Growth, searches: Sequence[Search], before_pass: Callable[[], None]) -> None:
    """Run the searches to their ends, sharing each forward pass. The first also takes what `growth` holds."""
    for search in searches:
        search.begin(growth)
    while growth.tokens:
        before_pass()
        logits, growth = tree.grow(growth), tree.growth()
        for search in searches:
            if search.live:
                search.advance(logits, growth)
