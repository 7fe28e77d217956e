"""A linear layer with 8-bit weights for the CPU.

A few large activations would use up the whole 8-bit range, so inputs are centred, evened out against the weights,
and spread by a block Hadamard rotation. The inverse of each step is folded into the weights and bias.
"""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import cache, partial

import torch
from torch import Tensor, nn

Kernel = Callable[[Tensor], Tensor]
"""Multiplies rows of values within ±1 by packed weights."""

_BLOCK = 64
# Activations get 7 bits: AVX2 adds pairs of products in 16 bits, which 8 would overflow.
_LEVELS, _ZERO = 63, 64


def _fbgemm(weight: Tensor, scale: Tensor) -> Kernel:
    # Packing reads down the columns, and takes nearly twice as long if a row's length is a power of two.
    padding = (0, 16)
    weight = nn.functional.pad(weight, padding)
    # Quantized tensors are deprecated. Layers are packed in threads, which would undo each other's `catch_warnings`.
    warnings.filterwarnings("ignore", "torch.quantize_per_tensor", UserWarning)
    zeros = torch.zeros(len(scale), dtype=torch.long)
    quantized = torch._make_per_channel_quantized_tensor(weight, scale.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(quantized, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda rows: multiply(nn.functional.pad(rows, padding), 1 / _LEVELS, _ZERO, packed)


def _onednn(weight: Tensor, scale: Tensor) -> Kernel:
    packed = torch.ops.onednn.qlinear_prepack(weight, [32, weight.shape[1]])
    zeros = torch.zeros(len(scale), dtype=torch.long)

    def multiply(rows: Tensor, bias: Tensor | None = None) -> Tensor:
        product: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            (rows * _LEVELS).add_(_ZERO + 0.5).to(torch.uint8), 1 / _LEVELS, 0,
            packed, scale, zeros, bias, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return product

    # The zero point's share of each product is taken off as a bias.
    return partial(multiply, bias=-multiply(torch.zeros(1, weight.shape[1]))[0])


def _portable(weight: Tensor, scale: Tensor) -> Kernel:
    """Widens the weights a slice at a time: float32 speed in a quarter of the memory."""
    return lambda rows: torch.cat([rows @ part.float().T for part in torch.split(weight, 512)], dim=1) * scale


KERNELS = {"fbgemm": _fbgemm, "onednn": _onednn, "portable": _portable}


def works(kernel: str) -> bool:
    """Whether this torch build on this CPU has the kernel, and it gets a known product right."""
    weight = (torch.arange(64 * 64) * 37 % 255 - 127).to(torch.int8).view(64, 64)
    rows = (torch.arange(4 * 64) * 11 % 127 - _LEVELS).view(4, 64) / _LEVELS
    try:
        product = KERNELS[kernel](weight, torch.ones(64))(rows)
    except (AttributeError, RuntimeError):
        return False
    return torch.allclose(product, rows @ weight.float().T, atol=0.05)


@cache
def best_kernel() -> str:
    """With AVX-512, oneDNN matches fbgemm on a few rows and is nearly twice as fast on many."""
    first = ["onednn"] if torch.backends.cpu.get_cpu_capability() == "AVX512" else []
    return next(name for name in (*first, *KERNELS) if works(name))


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), _hadamard(size // 2)) / math.sqrt(2)


def _rotate(rows: Tensor) -> Tensor:
    block = math.gcd(rows.shape[-1], _BLOCK)
    return (rows.reshape(-1, block) @ _hadamard(block)).view(-1, rows.shape[-1])


def _peak(rows: Tensor) -> Tensor:
    return rows.abs().amax(1, keepdim=True).clamp_min_(1e-20)


def quantise(weight: Tensor, bias: Tensor | None = None, inputs: Tensor | None = None) -> dict[str, Tensor]:
    """`Int8Linear`'s tensors, from float weights [out, in] and typical inputs [rows, in]."""
    centre, gain = torch.zeros(weight.shape[1]), torch.ones(weight.shape[1])
    if inputs is not None:
        centre, spread = inputs.median(0).values, inputs.std(0)
        strength = torch.linalg.vector_norm(weight[:: max(1, len(weight) // 1024)], dim=0)
        # The added means keep a channel that was quiet in the sample from being blown up.
        gain = ((strength + 0.1 * strength.mean() + 1e-12) / (spread + 0.3 * spread.mean() + 1e-12)).sqrt()
    packed, scale = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
    for start in range(0, len(weight), 256):  # In slices that stay in the processor's cache.
        part = slice(start, start + 256)
        rotated = _rotate(weight[part] / gain)
        scale[part] = _peak(rotated)[:, 0] / 127
        packed[part] = rotated.div_(scale[part, None]).round_()
    offset = weight @ centre + (0 if bias is None else bias)
    return {"weight": packed, "scale": scale, "gain": gain, "shift": -centre * gain, "bias": offset}


class Int8Linear(nn.Module):
    def __init__(self, tensors: Mapping[str, Tensor], kernel: str | None = None) -> None:
        super().__init__()
        # Copies, so that nothing keeps a file mapped once the kernel has packed the weights.
        self._gain, self._shift, self._bias, scale = (
            tensors[key].clone() for key in ("gain", "shift", "bias", "scale")
        )
        self._multiply = KERNELS[kernel or best_kernel()](tensors["weight"], scale)

    def forward(self, x: Tensor) -> Tensor:
        rows = _rotate(torch.addcmul(self._shift, x, self._gain))
        peak = _peak(rows)
        product = self._multiply(rows.div_(peak))
        return torch.addcmul(self._bias, product, peak, out=product).view(*x.shape[:-1], -1)
