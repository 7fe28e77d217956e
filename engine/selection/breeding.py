"""Planning a round of children: which genes each should have, whose they are, and which lines to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np

from catchline.engine.selection.crossover import Child, children
from catchline.engine.selection.facts import Facts
from catchline.engine.selection.gene_values import GeneValues
from catchline.engine.selection.genes import TRAITS, Gene, Room, genes, recipe, usable
from catchline.engine.selection.standings import Ranking, Standing
from catchline.engine.writing import Draft, WriteJob

FROM_GUESS = "No votes yet, so these were bred from the model's guess."
_RECIPES_A_LINE = 2
"""The writer fails to follow some."""
_CROSSES_A_RECIPE = 3
_BEST, _WORST = 120, 40
"""A large import breeds from this many lines at each end."""
_EXAMPLES = 2
_NEAR_COPY = 3
"""This many keywords, all from one line, would only write that line again."""
_STARS = 4
"""How many of the most valuable genes are offered to children that did not inherit them."""


@dataclass(frozen=True)
class Brood:
    job: WriteJob
    lineage: tuple[tuple[str, ...], ...] = ()
    """The ids of each recipe's parents."""
    best: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def parents(self, draft: Draft) -> tuple[str, ...]:
        """A line written without a recipe still learned from the best line, which it was shown."""
        if draft.recipe is not None and 0 <= draft.recipe < len(self.lineage):
            return self.lineage[draft.recipe]
        return self.best


class Population:
    """The lines of a job's role that have evidence, best first, with their genes."""

    def __init__(self, facts: Facts, ranking: Ranking, job: WriteJob) -> None:
        lines = ranking.of(job.rules.role)
        lines = [line for line in lines if line.tested] or lines
        lines[1:] = sorted(lines[1:], key=lambda line: -line.fitness)
        self.lines = lines[:_BEST] + lines[_BEST:][-_WORST:]
        ids = {line.id for line in self.lines}
        angles = {line.id: line.angle for line in facts.lines if line.id in ids}
        self.genomes = [genes(line.text, angles[line.id]) for line in self.lines]
        self.spelling = {gene: word for genome in reversed(self.genomes) for gene, word in genome.items()}
        allowed = {gene for gene in self.spelling if usable(gene, job)}
        self.heritable = [allowed.intersection(genome) for genome in self.genomes]
        self.room = Room.of(job)

    def cross(self, count: int, random: Random) -> list[Child]:
        """GCOF's children, cut to what a line has room for."""
        endless = children(self.heritable, [line.fitness for line in self.lines], random)
        return [Child(self.room.fit(child.genes), child.parents) for child in islice(endless, count)]

    def parents(self, child: Child) -> tuple[str, ...]:
        """The lines that gave the child a gene, best first."""
        missing, givers = set(child.genes), []
        for place in (*child.parents, *range(len(self.lines))):
            if missing & self.heritable[place]:
                missing -= self.heritable[place]
                givers.append(place)
            if not missing:
                break
        return tuple(self.lines[place].id for place in sorted(givers) or [0])


def breed(facts: Facts, ranking: Ranking, job: WriteJob) -> Brood:
    """Fills in the job's recipes, most promising first, and its good and bad lines. `job.n` counts new lines."""
    population = Population(facts, ranking, job)
    lines = population.lines
    if not lines:
        return Brood(job)
    random = Random(job.seed)
    born = {line: number for number, shown in sorted(facts.rounds.items(), reverse=True) for line in shown}
    cohorts = [-1 if line.impressions else born.get(line.id, -1) for line in lines]
    values = GeneValues(lines, population.genomes, cohorts, np.random.default_rng(random.getrandbits(64)))

    wanted = _RECIPES_A_LINE * job.n
    candidates = _mutate(population.cross(_CROSSES_A_RECIPE * wanted, random), population, values, wanted)
    simple = _simple(population, values, wanted - job.n)
    chosen = [candidates[i] for i in values.choose([child.genes for child in candidates], wanted - len(simple))]
    chosen += simple
    good, bad = _examples(lines)
    plan = {
        "recipes": tuple(recipe(child.genes, population.spelling, job) for child in chosen),
        "good": tuple(dict.fromkeys((*job.good, *good))),
        "bad": tuple(text for text in dict.fromkeys((*job.bad, *bad)) if text not in job.good),
    }
    return Brood(
        job.model_copy(update=plan),
        lineage=tuple(population.parents(child) for child in chosen),
        best=(lines[0].id,),
        notes=() if lines[0].tested else (FROM_GUESS,),
    )


def _simple(population: Population, values: GeneValues, count: int) -> list[Child]:
    """The most valuable keywords, each alone. Words from different lines often make no sense together."""
    words = [gene for gene in values.best_first(set().union(*population.heritable)) if gene.category not in TRAITS]
    return [Child([gene], ()) for gene in words if population.room.fit([gene])][:count]


def _mutate(crossed: list[Child], population: Population, values: GeneValues, wanted: int) -> list[Child]:
    """The children, and variants of each that give up a keyword for a valuable gene or for the writer's own words."""
    room = population.room
    stars = values.best_first(set().union(*population.heritable))[:_STARS]
    found: dict[frozenset[Gene], Child] = {}
    for child in crossed:
        found.setdefault(frozenset(child.genes), child)
    opened: dict[frozenset[Gene], Child] = {}
    for child in found.values():
        for gene in child.genes:
            rest = [other for other in child.genes if other != gene]
            opened.setdefault(frozenset(rest), Child(rest, child.parents))
    for child in opened.values():
        for star in stars:
            variant = room.fit([star, *child.genes])
            found.setdefault(frozenset(variant), Child(variant, child.parents))

    full, roomy = [], []
    for child in (found | opened).values():
        words = {gene for gene in child.genes if gene.category not in TRAITS}
        if len(words) < room.keywords:
            roomy.append(child)
        elif len(words) < _NEAR_COPY or not any(words <= genome for genome in population.heritable):
            full.append(child)
    roomy.sort(key=lambda child: -sum(map(values.of, child.genes)))
    # A recipe with room for new words gives a different line each time, so it may be asked for more than once.
    candidates = full + roomy + roomy[:3] * 2
    return candidates + (roomy or full) * max(0, wanted - len(candidates))


def _examples(lines: Sequence[Standing]) -> tuple[list[str], list[str]]:
    """The best lines and the worst. A line is held up as bad only when it is clearly behind."""
    middle = (lines[0].fitness + lines[-1].fitness) / 2
    good = [line.text for line in lines[:_EXAMPLES] if line is lines[0] or line.fitness > middle]
    bad = [line.text for line in lines[:0:-1][:_EXAMPLES] if line.fitness < middle]
    return good, bad
