"""Judges whether a line is presentable, from hidden states that decoding has already computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from catchline.engine.writing import WriteJob
from catchline.models.writer.tree import Tree

_DEPTHS = (1 / 2, 2 / 3, 5 / 6, 1)


def taps(network: Any) -> list[nn.Module]:
    """The layers whose states the critic reads."""
    layers = network.model.layers
    return [layers[round(depth * len(layers)) - 1] for depth in _DEPTHS]


def pooled(tree: Tree, lines: Sequence[Sequence[int]]) -> Tensor:
    """A row for each line, given as its tokens' nodes: the mean of their states, then that of the last two."""
    hidden = tree.hidden(list(chain.from_iterable(lines))).float()
    hidden = nn.functional.rms_norm(hidden, hidden.shape[-1:]).flatten(1)  # [tokens of all lines, depths * width]
    whole = torch.block_diag(*(torch.ones(1, len(nodes)) for nodes in lines))  # type: ignore[no-untyped-call]
    ending = whole * (whole.flip(1).cumsum(1).flip(1) <= 2)
    return torch.cat([(part / part.sum(1, keepdim=True)).to(hidden.device) @ hidden for part in (whole, ending)], dim=1)


def features(tree: Tree, lines: Sequence[tuple[Sequence[int], Sequence[float]]]) -> Tensor:
    """A row for each line, given as its tokens' nodes and their log-probabilities, the line break's included."""
    states = pooled(tree, [nodes for nodes, _ in lines])
    fluency = [[sum(ps) / len(ps), min(ps), sum(ps), min(len(nodes), 16)] for nodes, ps in lines]
    return torch.cat([states, states.new_tensor(fluency)], dim=1)


@dataclass(frozen=True)
class Critic:
    weight: Tensor
    bias: Tensor

    def blend(self, other: "Critic", share: float) -> "Critic":
        return Critic(self.weight.lerp(other.weight, share), self.bias.lerp(other.bias, share))

    def log_odds(self, features: Tensor) -> list[float]:
        return (features @ self.weight + self.bias).tolist()

    def promise(self, features: Tensor) -> list[float]:
        """For unfinished lines. These weights were regressed on the finished lines' scores."""
        (whole, ending), fluency = self.weight[:-4].chunk(2), self.weight.new_tensor([0, 0, 0.16, 0])
        return (features @ torch.cat([whole, 0.45 * ending, fluency])).tolist()


class Critics(NamedTuple):
    merit: Critic
    """Tells presentable lines from the rest, most of which are sound but flat."""
    sense: Critic
    """Tells sound lines from broken ones."""

    @classmethod
    def load(cls, path: Path, device: torch.device) -> "Critics":
        tensors = {name: tensor.to(device) for name, tensor in load_file(path).items()}
        return cls(*(Critic(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in cls._fields))

    def save(self, path: Path) -> None:
        named = zip(self._fields, self, strict=True)
        save_file({f"{name}.{part}": tensor for name, one in named for part, tensor in vars(one).items()}, path)

    def for_job(self, job: WriteJob) -> Critic:
        """The more that is forced on a line, the likelier it is to fail by making no sense."""
        rules = job.rules
        forced = rules.include or rules.shape or rules.rhyme or job.recipes
        return self.merit.blend(self.sense, 0.85 if forced else 0.5 if rules.avoid or rules.max_chars else 0)
