"""Draws every branch's next tokens at once, on the device that holds the logits."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

TOP_K = 24
BARRED = -1e4
_HOPELESS = -60


@dataclass(frozen=True)
class Move:
    """A token that a guide asks for, the log-odds it adds, and the guide's state if it is taken."""

    token: int
    bonus: float
    state: Hashable = None


class Ask(NamedTuple):
    """How to draw for one branch."""

    row: int
    temperature: float
    bias: Tensor
    """Log-odds over the whole vocabulary. Branches share these, so few are distinct."""
    room: int
    """The most characters that the token may add."""
    pulls: Sequence[Move]


class Option(NamedTuple):
    choice: int | Move
    log_prob: float
    """The model's own, with no temperature or rule."""
    log_left: float
    """The probability that is left once the options before this one have been refused."""


def draw(logits: Tensor, asks: Sequence[Ask], widths: Tensor, generator: torch.Generator) -> list[Iterator[Option]]:
    """Each branch's options in sampled order, from one trip to the device. `widths` are the tokens' lengths."""
    device, most = logits.device, max(len(ask.pulls) for ask in asks)
    biases = {id(ask.bias): ask.bias for ask in asks}
    places = {key: place for place, key in enumerate(biases)}
    padded = [[*ask.pulls, *[Move(-1, BARRED)] * (most - len(ask.pulls))] for ask in asks]
    whole = [[a.row, places[id(a.bias)], a.room, *(m.token for m in ms)] for a, ms in zip(asks, padded, strict=True)]
    real = [[a.temperature, *(m.bonus for m in ms)] for a, ms in zip(asks, padded, strict=True)]
    row, place, room, pulled = torch.split(torch.tensor(whole, device=device), [1, 1, 1, most], dim=1)
    temperature, bonus = torch.split(torch.tensor(real, device=device), [1, most], dim=1)

    tempered = logits[row[:, 0]].div_(temperature).log_softmax(-1)  # [branches, vocabulary]
    pull_scores = tempered.gather(1, pulled.clamp_min(0)) + bonus
    tempered += torch.stack(list(biases.values()))[place[:, 0]] if len(biases) > 1 else asks[0].bias
    top_scores, top = tempered.masked_fill_(widths > room, BARRED).topk(min(TOP_K, logits.shape[1]))
    useless = (top[:, :, None] == pulled[:, None]).any(2) | (top_scores < _HOPELESS)
    scores = torch.cat([top_scores.masked_fill_(useless, BARRED), pull_scores], dim=1)
    tokens = torch.cat([top, pulled.clamp_min(0)], dim=1)
    log_probs = logits.log_softmax(-1)[row, tokens]

    # Sorting by score plus Gumbel noise samples without replacement.
    order = (torch.empty_like(scores).exponential_(generator=generator).log_() - scores).argsort(1)
    left = scores.gather(1, order).flip(1).logcumsumexp(1).flip(1)
    table = torch.stack([order.float(), tokens.gather(1, order).float(), log_probs.gather(1, order), left], dim=1)
    return [_options(ask.pulls, top.shape[1], *columns) for ask, columns in zip(asks, table.tolist(), strict=True)]


def _options(pulls: Sequence[Move], natural: int, *columns: list[float]) -> Iterator[Option]:
    for place, token, log_prob, left in zip(*columns, strict=True):
        if left < BARRED / 2:
            return
        yield Option(int(token) if place < natural else pulls[int(place) - natural], log_prob, left)
