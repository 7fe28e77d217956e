"""Writes with a model in this process. Waiting requests share its forward passes."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import torch

from catchline.engine.errors import Unavailable
from catchline.engine.writing import Brief, Draft, WriteJob
from catchline.models.host import Host
from catchline.models.writer.commission import Commission
from catchline.models.writer.critic import Critic, Critics, features, taps
from catchline.models.writer.graphs import cuda_recorder
from catchline.models.writer.inspiration import angle_of, takes_ideas, wording_odds
from catchline.models.writer.lessons import Lesson, encode, predict
from catchline.models.writer.notebook import Notebook
from catchline.models.writer.prompts import describe
from catchline.models.writer.search import Branch, decode
from catchline.models.writer.shape_guide import Lexicon
from catchline.models.writer.source import LanguageModel
from catchline.models.writer.tree import Tree
from catchline.models.writer.vocabulary import Vocabulary

_WAVE, _FEWEST_BRANCHES = 64, 4


class Pace(NamedTuple):
    """The most requests and branches that share a pass."""

    requests: int
    branches: int
    effort: float
    """How many times the usual tries a request gets when no other is waiting."""


# One request nearly fills a CPU, so more than two would only keep the first waiting.
CPU_PACE, GPU_PACE = Pace(2, 128, 1), Pace(8, 512, 3)


def _awkwardness(branch: Branch) -> float:
    """A forced word shows as surprise, over the line and at its worst token. About 0 for an ordinary line."""
    return -1.5 * (fmean(branch.log_probs) + 1.5) - 0.25 * (min(branch.log_probs) + 4)


def _features(tree: Tree, branches: Sequence[Branch]) -> torch.Tensor:
    return features(tree, [(branch.nodes[1:], branch.log_probs) for branch in branches])


def _promise(critic: Critic, tree: Tree, branches: Sequence[Branch]) -> list[float]:
    return critic.promise(_features(tree, branches))


class LocalWriter:
    def __init__(
        self, model: LanguageModel, host: Host, critics: Critics | None = None, notebook: Notebook | None = None
    ) -> None:
        self.model, self._host, self._critics, self._notebook = model, host, critics, notebook
        self.vocabulary = Vocabulary(model)
        self._lexicon = Lexicon(self.vocabulary)
        self.pace = CPU_PACE if host.device.type == "cpu" else GPU_PACE
        self.record = cuda_recorder(host.device) if host.device.type == "cuda" else None
        self._tree: Tree | None = None

    def write(self, jobs: Sequence[WriteJob]) -> list[tuple[Draft, ...]]:
        """Each job's lines. If memory runs out, fewer branches and requests share a pass from then on."""
        written: list[tuple[Draft, ...]] = []
        pace = self.pace
        while len(written) < len(jobs):
            try:
                written += self._write(jobs[len(written) :][: self.pace.requests], len(written))
                continue
            except torch.OutOfMemoryError as error:
                self._tree = None
                if self.pace.branches <= _FEWEST_BRANCHES:
                    self.pace = pace  # The fault is not the batch's size.
                    raise Unavailable(
                        "The GPU ran out of memory; free some, or set CATCHLINE_MODEL to a smaller model."
                    ) from error
            self.pace = Pace(max(1, self.pace.requests // 2), self.pace.branches // 2, self.pace.effort)
            torch.cuda.empty_cache()
        return written

    def commission(self, job: WriteJob, effort: float = 1) -> Commission:
        ideas = self._notebook.ideas(job.brief) if self._notebook and takes_ideas(job) else ()
        return Commission(job, self.model, self.vocabulary, self._lexicon, effort=effort, ideas=ideas)

    def tree(self) -> Tree:
        """Holds only our own examples. It is kept between requests, with its memory and its recorded passes."""
        if not self._tree:
            self._tree = self.model.tree(taps(self.model.network) if self._critics else (), self.record)
        self._tree.cut(self._tree.top + 1)
        return self._tree

    @torch.no_grad()
    def _write(self, jobs: Sequence[WriteJob], first_place: int) -> list[tuple[Draft, ...]]:
        commissions = [self.commission(job, max(1, self.pace.effort / len(jobs))) for job in jobs]

        def before_pass() -> None:
            self._host.checkpoint()
            for place, commission in enumerate(commissions, first_place):
                if place in self._host.withdrawn():
                    commission.withdraw()

        before_pass()
        tree = self.tree()
        for commission in commissions:
            commission.find_rhymes(tree)
        growth = tree.growth()
        for commission in commissions:
            commission.read(growth, tree.top)
        briefs_end = growth.first + len(growth.tokens)
        share = max(1, min(self.pace.branches // len(jobs), round(_WAVE * self.pace.effort)))
        while waves := {one: search for one in commissions if (search := one.next_wave(share))}:
            for one, search in waves.items():
                if self._critics:
                    search.promise = partial(_promise, self._critics.for_job(one.job), tree)
            decode(tree, growth, list(waves.values()), before_pass)
            for commission, search in waves.items():
                self._enter(commission, search.finished, tree, briefs_end)
            tree.cut(briefs_end)
            growth = tree.growth()
        return [one.shortlist.sound() if self._critics else one.shortlist.chosen() for one in commissions]

    def _enter(self, commission: Commission, finished: Sequence[Branch], tree: Tree, briefs_end: int) -> None:
        shortlist = commission.shortlist
        admitted = {text: branch for branch in finished if (text := shortlist.admit(branch.text, branch.stem.idea))}
        if not admitted:
            return
        branches = list(admitted.values())
        if self._critics:
            odds = self._critics.for_job(commission.job).log_odds(_features(tree, branches))
        else:
            tree.cut(briefs_end)
            odds = self._specificity(commission.job, branches, tree)
        for (text, branch), log_odds in zip(admitted.items(), odds, strict=True):
            if idea := branch.stem.idea:
                shortlist.add(text, wording_odds(idea, log_odds, fmean(branch.log_probs)), angle_of(text), idea=idea)
                continue
            steered = commission.job.rules.include or branch.stem.recipe is not None
            doubt = branch.doubt + (_awkwardness(branch) if steered else 0)
            doubt *= 0.4 if self._critics else 1  # A critic has seen most of it already.
            shortlist.add(text, log_odds - doubt, branch.stem.angle, branch.stem.recipe)

    def _specificity(self, job: WriteJob, branches: Sequence[Branch], tree: Tree) -> list[float]:
        """For a model with no critic: fluent lines that are far likelier for this brief than for a blank one."""
        blank = encode(
            self.model.tokenizer, describe(Brief(product="something", language=job.brief.language), job.style)
        )
        logits, targets = predict(tree, [Lesson(blank, [(list(b.stem.tokens), list(b.tokens)) for b in branches])])
        losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        return [
            (sum(branch.log_probs[:-1]) + 0.6 * float(loss.sum())) / len(loss)
            for branch, loss in zip(branches, torch.split(losses.cpu(), [len(b.tokens) for b in branches]), strict=True)
        ]
