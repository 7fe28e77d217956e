"""The trained click model: a weight for each encoder state and each known n-gram."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from catchline.engine.errors import BadInput
from catchline.models.clicks.features import grams
from catchline.models.text_encoder import ENCODER

SHIPPED = Path(__file__).parent / "assets" / "clicks.safetensors"
_CREDIT = "Trained on the Upworthy Research Archive (Matias, Munger, Aubin Le Quere and Ebersole, 2021), CC BY 4.0."


@dataclass(frozen=True)
class Weights:
    states: torch.Tensor
    grams: dict[int, float]
    bias: float

    def score(self, lines: Sequence[str], states: torch.Tensor) -> list[float]:
        """Each line's expected log-odds of a click, relative to the average training headline."""
        return [
            float(state @ self.states) + fsum(self.grams.get(gram, 0.0) for gram in grams(line)) + self.bias
            for line, state in zip(lines, states, strict=True)
        ]

    def save(self, path: Path) -> None:
        tensors = {
            "states": self.states.contiguous(),
            "gram_keys": torch.tensor(list(self.grams), dtype=torch.int64),
            "gram_weights": torch.tensor(list(self.grams.values()), dtype=torch.float16),
            "bias": torch.tensor(self.bias),
        }
        try:
            path.write_bytes(save(tensors, metadata={"encoder": ENCODER, "credit": _CREDIT}))
        except OSError as error:
            raise BadInput(f"Could not write {path}: {error.strerror}.") from error

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Weights":
        try:
            tensors = load_file(path)
            weights = dict(zip(tensors["gram_keys"].tolist(), tensors["gram_weights"].tolist(), strict=True))
            return cls(tensors["states"], weights, float(tensors["bias"]))
        except (OSError, KeyError, SafetensorError) as error:
            raise BadInput(f"{path} does not hold a click model; make one with `catchline train clicks`.") from error
