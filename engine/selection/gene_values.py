"""What each gene is worth in this campaign: Bayesian linear regression of lines' fitness on their genes."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from catchline.engine.selection.genes import TRAITS, Gene
from catchline.engine.selection.standings import NINETY_PERCENT, Standing
from catchline.engine.selection.tally import Floats

KEYWORD_VARIANCE = 0.75
"""The share of the spread between lines put down to their keywords together. The rest is wording."""
TRAIT_VARIANCE = 0.1
CATEGORY_VARIANCE = 0.05
"""Shared by a category's words, so that a good result for "today" says a little for "now"."""
COHORT_VARIANCE = 0.5
"""Lines first shown together share an unknown offset, since votes place them mostly against each other."""
_DRAWS = 256


class GeneValues:
    """Joint draws of what genes, and lines made of them, may be worth."""

    def __init__(
        self,
        lines: Sequence[Standing],
        genomes: Sequence[Mapping[Gene, str]],
        cohorts: Sequence[int],
        rng: np.random.Generator,
    ) -> None:
        self._rng = rng
        self.index = {gene: i for i, gene in enumerate(dict.fromkeys(gene for genome in genomes for gene in genome))}
        self._is_word = np.array([gene.category not in TRAITS for gene in self.index], dtype=float)
        has = self._matrix([list(genome) for genome in genomes])  # lines x genes
        self._words = max(1.0, float((has @ self._is_word).mean()))
        family = np.array([gene.category for gene in self.index], dtype=str)
        related = (family[:, None] == family) & (family != "topic") & (self._is_word > 0)
        prior = np.diag(np.where(self._is_word, KEYWORD_VARIANCE / self._words, TRAIT_VARIANCE))
        prior += CATEGORY_VARIANCE * related

        # Fitness already leans on a prior of N(0, 1). Dividing that out leaves the evidence alone.
        variance = np.array([((line.high - line.low) / 2 / NINETY_PERCENT) ** 2 for line in lines]).clip(0, 0.9)
        observed = np.array([line.fitness for line in lines]) / (1 - variance)
        born = np.array(cohorts)
        wording = (1 - KEYWORD_VARIANCE) * np.eye(len(lines))
        noise = np.diag(variance / (1 - variance)) + COHORT_VARIANCE * (born[:, None] == born)

        # The unknowns are the genes and, last, the champion, whom a child has to beat.
        before = np.zeros((len(prior) + 1,) * 2)
        before[:-1, :-1] = prior
        before[-1, :-1] = before[:-1, -1] = prior @ has[0]
        before[-1, -1] = has[0] @ prior @ has[0] + wording[0, 0]
        between = has @ prior @ has.T + wording
        with_lines = np.vstack([prior @ has.T, between[0]])
        gain = np.linalg.solve(between + noise, with_lines.T).T
        after = before - gain @ with_lines.T + 1e-9 * np.eye(len(before))
        mean = gain @ observed
        draws = mean[:, None] + np.linalg.cholesky(after) @ self._normal(len(mean))
        self.mean: Floats = mean[:-1]
        self._draws, self._champion = draws[:-1], draws[-1]

    def of(self, gene: Gene) -> float:
        return float(self.mean[self.index[gene]])

    def best_first(self, genes: Iterable[Gene]) -> list[Gene]:
        return sorted(sorted(genes), key=self.of, reverse=True)

    def _normal(self, rows: int) -> Floats:
        half = self._rng.standard_normal((rows, _DRAWS // 2))
        return np.hstack([half, -half])

    def _matrix(self, genomes: Sequence[Sequence[Gene]]) -> Floats:
        has = np.zeros((len(genomes), len(self.index)))
        rows = [row for row, genome in enumerate(genomes) for _ in genome]
        has[rows, [self.index[gene] for genome in genomes for gene in genome]] = 1
        return has

    def choose(self, candidates: Sequence[Sequence[Gene]], count: int) -> list[int]:
        """Candidates in the order that most raises the expected worth of the round's best line.

        Taking them one at a time, against the champion and those already taken, favours long shots and variety over
        safe near-copies. A candidate with few keywords gets the uncertainty of the words the writer will add.
        """
        has = self._matrix(candidates)
        unknown = 1 - KEYWORD_VARIANCE * np.minimum(1, has @ self._is_word / self._words)
        worth = has @ self._draws + np.sqrt(unknown)[:, None] * self._normal(len(candidates))  # candidates x draws
        best = self._champion
        chosen: list[int] = []
        for _ in range(min(count, len(candidates))):
            promise = np.maximum(worth, best).sum(axis=1)
            promise[chosen] = -np.inf
            chosen.append(int(promise.argmax()))
            best = np.maximum(best, worth[chosen[-1]])
        return chosen
