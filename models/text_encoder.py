"""A small encoder of short texts."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from catchline.models.host import Host
from catchline.models.quiet import quietly

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MAX_TOKENS = 64
_MAX_CHARS = 500
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def plain(line: str) -> str:
    """The same words score the same, whatever their case, spacing or quote style."""
    return " ".join(unicodedata.normalize("NFKC", line).translate(_QUOTES).lower().split())[:_MAX_CHARS]


@cache
def _load(device: torch.device) -> tuple[Any, Any]:
    """One copy serves every handler in the worker."""
    with quietly():
        return AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER).to(device).eval()


class Encoder:
    def __init__(self, host: Host, layers: Sequence[int]) -> None:
        self._host, self._layers = host, layers
        with host.loading(ENCODER):
            self._tokenizer, self._model = _load(host.device)

    def __call__(self, lines: Sequence[str], batch_size: int = 32) -> torch.Tensor:
        """Mean token states, [lines, layers * width]. Only lines of one length share a batch, so none is padded."""
        ids = self._tokenizer([plain(line) for line in lines], truncation=True, max_length=_MAX_TOKENS)["input_ids"]
        by_length = defaultdict(list)
        for index, tokens in enumerate(ids):
            by_length[len(tokens)].append(index)
        states = torch.empty(len(lines), len(self._layers) * self._model.config.hidden_size)
        with torch.no_grad():
            for indexes in by_length.values():
                for start in range(0, len(indexes), batch_size):
                    self._host.checkpoint()
                    batch = indexes[start : start + batch_size]
                    tokens = torch.tensor([ids[index] for index in batch], device=self._host.device)
                    hidden = self._model(input_ids=tokens, output_hidden_states=True).hidden_states
                    states[batch] = torch.cat([hidden[layer].mean(dim=1) for layer in self._layers], dim=1).cpu()
        return states
