"""Fits the critic to graded lines: ridge regression on the writer's hidden states, scaled to a probability."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from catchline.models.writer.corpus import PRESENTABLE, GradedBrief
from catchline.models.writer.critic import Critic, Critics, features, taps
from catchline.models.writer.lessons import graded_lesson, read
from catchline.models.writer.source import LanguageModel

_FOLDS = 5
_PENALTIES = (1, 2, 4)
_FLUENCY_FEATURES, _FLUENCY_WEIGHT = 4, 12.0


@dataclass(frozen=True)
class Fit:
    critic: Critic
    auc: float


@torch.no_grad()
def reread(model: LanguageModel, one: GradedBrief) -> Tensor:
    """What the critic would have seen, had the model just written these lines."""
    tree = model.tree(taps(model.network))
    lesson = graded_lesson(one, one.lines, model.tokenizer, model.template)
    logits, targets, nodes = read(tree, [lesson])
    log_probs = logits.log_softmax(-1).gather(1, targets[:, None])[:, 0]
    by_line = torch.split(log_probs, [len(tokens) for _, tokens in lesson.lines])
    return features(tree, [(path, part.tolist()) for path, part in zip(nodes, by_line, strict=True)]).cpu()


def auc(scores: Tensor, good: Tensor) -> float:
    """The chance that a good line scores above a bad one."""
    return float((scores[good, None] > scores[~good]).float().mean())


def fit(rows: Tensor, target: Tensor, good: Tensor, briefs: Tensor) -> Fit:
    """Regress `target`, and give the odds of `good`. `briefs` numbers each row's brief, to hold out whole briefs."""
    mean, spread = rows.mean(0), rows.std(0).clamp_min(1e-3)
    spread[-_FLUENCY_FEATURES:] /= _FLUENCY_WEIGHT  # Or thousands of hidden features would drown these few.
    standard = (rows - mean) / spread / rows.shape[1] ** 0.5
    gram, target = (standard @ standard.T).double(), target.double() - target.double().mean()

    def solve(among: Tensor, penalty: float) -> Tensor:
        factor = torch.linalg.cholesky(gram[among][:, among] + penalty * torch.eye(int(among.sum())))
        return torch.cholesky_solve(target[among, None], factor)[:, 0]

    def cross_validate(penalty: float) -> Tensor:
        scores = torch.zeros(len(rows), dtype=torch.float64)
        for fold in range(_FOLDS):
            out = briefs % _FOLDS == fold
            scores[out] = gram[out][:, ~out] @ solve(~out, penalty)
        return scores

    trials = {penalty: cross_validate(penalty) for penalty in _PENALTIES}
    penalty = max(trials, key=lambda penalty: auc(trials[penalty], good))
    slope, intercept = logistic(torch.stack([trials[penalty], torch.ones_like(target)], dim=1), good).tolist()
    weight = slope * (standard.T @ solve(torch.ones_like(good), penalty).float()) / spread / rows.shape[1] ** 0.5
    return Fit(Critic(weight, intercept - weight @ mean), auc(trials[penalty], good))


def logistic(x: Tensor, good: Tensor) -> Tensor:
    """The weights of a logistic regression, by Newton's method."""
    beta = x.new_zeros(x.shape[1])
    for _ in range(25):
        p = torch.sigmoid(x @ beta)
        hessian = (x.T * (p * (1 - p))) @ x + 0.01 * torch.eye(len(beta))
        beta += torch.linalg.solve(hessian, x.T @ (good.double() - p) - 0.01 * beta)
    return beta


def fit_both(rows: Tensor, graded: Sequence[GradedBrief]) -> tuple[Critics, dict[str, float]]:
    """The critics, and the AUC of each on briefs that it did not see."""
    grades = torch.tensor([line.grade for one in graded for line in one.lines])
    briefs = torch.tensor([index for index, one in enumerate(graded) for _ in one.lines])
    ruled = torch.tensor([bool(one.keywords) for one in graded])[briefs]
    merit = fit(rows, grades.clamp(0.75, 2), grades >= PRESENTABLE, briefs)
    # With required words, a line earns 2 by being sound. Without them it earns 1.
    soundness = torch.where(ruled, grades.clamp(0, 2), 1.5 * grades.clamp(0, 1) + 0.3 * (grades - 1).clamp(0, 1))
    sense = fit(rows, soundness, soundness >= PRESENTABLE, briefs)
    return Critics(merit.critic, sense.critic), {"merit_auc": merit.auc, "sense_auc": sense.auc}


def train(
    model: LanguageModel, graded: Sequence[GradedBrief], report: Callable[[str], None]
) -> tuple[Critics, dict[str, float]]:
    rows = []
    for number, one in enumerate(graded, 1):
        rows.append(reread(model, one))
        report(f"Read brief {number} of {len(graded)}")
    return fit_both(torch.cat(rows), graded)
