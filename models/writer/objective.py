"""What tuning minimises: imitate the good lines, prefer them to the poor ones, and know which are which."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from catchline.models.writer.corpus import PRESENTABLE
from catchline.models.writer.critic import pooled, taps
from catchline.models.writer.lessons import Lesson, read
from catchline.models.writer.source import LanguageModel

_PREFERENCE_WEIGHT, _JUDGEMENT_WEIGHT, _ENDING_WEIGHT = 2.5, 1.5, 0.3
_NOISE = 0.25  # Readers often differ by this much.


def _worth(grades: Tensor) -> Tensor:
    """The step from flat to presentable counts most. Where mere sense earns as much, the model learns to be dull."""
    return 0.45 * grades + 0.75 * (grades - 1).clamp(0, 1)


class Objective(nn.Module):
    """Its `head` learns the grades from the states that the critic will read, which teaches them to carry a verdict."""

    def __init__(self, model: LanguageModel) -> None:
        super().__init__()
        self._model, self._taps = model, tuple(taps(model.network))
        width = 2 * len(self._taps) * model.network.config.hidden_size
        self.head = nn.Parameter(torch.zeros(width, device=model.network.device))

    def forward(self, lessons: Sequence[Lesson]) -> Tensor:
        tree = self._model.tree(self._taps)
        logits, targets, nodes = read(tree, lessons)
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        by_line = iter(torch.split(losses, [len(line) for one in lessons for _, line in one.lines]))
        verdicts = torch.split(pooled(tree, nodes) @ self.head, [len(one.lines) for one in lessons])
        imitated, endings, ranking = [], [], []
        for one, verdict in zip(lessons, verdicts, strict=True):
            lines = [next(by_line) for _ in one.lines]
            imitated += [line for i, line in enumerate(lines) if not one.grades or one.grades[i] >= PRESENTABLE]
            # A poor line is not poor for having ended. Were its line break ranked too, lines would learn to run on.
            endings += [line[-1] for line in lines]
            if one.grades:
                grades, means = losses.new_tensor(one.grades), torch.stack([line[:-1].mean() for line in lines])
                gaps = (_worth(grades)[:, None] - _worth(grades) - _NOISE).clamp_min(0)
                preference = nn.functional.softplus(2 * (means[:, None] - means) + 1)  # SimPO
                judgement = nn.functional.softplus(verdict - verdict[:, None])
                pairs = _PREFERENCE_WEIGHT * preference + _JUDGEMENT_WEIGHT * judgement
                ranking.append((gaps * pairs).sum() / gaps.sum().clamp_min(1))
        imitation = torch.cat(imitated).mean() + _ENDING_WEIGHT * torch.stack(endings).mean()
        return imitation + (torch.stack(ranking).mean() if ranking else 0)
