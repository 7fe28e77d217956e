"""Trains the writer's LoRA adapter: first to imitate the corpus, then to prefer the better of its own lines."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from catchline.engine.errors import BadInput
from catchline.models.writer.corpus import Entry, GradedBrief
from catchline.models.writer.int8 import Int8Linear, quantise
from catchline.models.writer.lessons import Lesson, batches, contrast, lesson, predict, sample
from catchline.models.writer.objective import Objective
from catchline.models.writer.projections import FloatLinear, Group, install, observe, stacked
from catchline.models.writer.prompts import PLAIN
from catchline.models.writer.source import LanguageModel, open_float

_HEAD_RATE = 4e-5  # Low, since every one of its thousands of weights takes a step of about this size.


@dataclass(frozen=True)
class Plan:
    epochs: int = 1
    upper_share: float = 0.75
    """How much of the network, from the top, is tuned. Gradients need not pass through the rest."""
    rank: int = 8
    learning_rate: float = 8e-4
    strength: float = 0.7
    """How much of the imitation is kept. At full strength a small model copies the corpus's wit without its sense."""
    preference_rate: float = 3e-4
    batch_tokens: int = 256
    seed: int = 0


class _Through(torch.autograd.Function):
    """A frozen layer whose gradient comes from a second layer holding the transposed weights."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, ahead: nn.Module, back: nn.Module) -> Any:
        ctx.back = back
        return ahead(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return ctx.back(gradients[0]), None, None


class _Frozen(nn.Module):
    """Int8 in both directions, which halves the time that a CPU needs to train."""

    def __init__(self, weight: Tensor, bias: Tensor, inputs: Tensor) -> None:
        super().__init__()
        self.ahead = Int8Linear(quantise(weight, bias, inputs))
        self.back = Int8Linear(quantise(weight.T))

    def forward(self, x: Tensor) -> Any:
        return _Through.apply(x, self.ahead, self.back)


class _Adapted(nn.Module):
    def __init__(self, base: nn.Module, shape: torch.Size, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(rank, shape[1]) / math.sqrt(shape[1]))
        self.up = nn.Parameter(torch.zeros(shape[0], rank))

    def forward(self, x: Tensor) -> Any:
        return self.base(x) + (x.float() @ self.down.T @ self.up.T).to(x.dtype)


def _adapt(model: LanguageModel, layers: dict[str, FloatLinear], plan: Plan) -> dict[Group, _Adapted]:
    device = model.network.device
    with torch.no_grad():
        lessons = sample(model.tokenizer, PLAIN, tokens=256, seed=plan.seed)
        inputs, _ = observe(layers, lambda: predict(model.tree(), lessons)[0])
    groups, adapted = list(inputs), {}
    first = round((len(groups) - 1) * (1 - plan.upper_share))
    for index, group in enumerate(groups):
        weight, bias = stacked([layers[name] for name in group], model.network.dtype)
        whole: nn.Module
        # The last group is the output head. Int8 there would round away the gradients that keep rare tokens rare.
        if device.type != "cpu" or index == len(groups) - 1:
            whole = FloatLinear(weight, bias)
        elif index < first:
            whole = Int8Linear(quantise(weight, bias, inputs.pop(group)))
        else:
            whole = _Frozen(weight, bias, inputs.pop(group))
        if first <= index < len(groups) - 1:
            whole = adapted[group] = _Adapted(whole, weight.shape, plan.rank * len(group)).to(device)
        install(model.network, group, [layers[name].size for name in group], whole)
    return adapted


@torch.no_grad()
def _held_out_loss(objective: Objective, held_out: Sequence[Sequence[Lesson]]) -> float:
    return sum(float(objective(batch)) for batch in held_out) / len(held_out)


def _save(adapted: dict[Group, _Adapted], sizes: dict[str, int], path: Path) -> None:
    tensors = {}
    for group, layer in adapted.items():
        for name, up in zip(group, torch.split(layer.up, [sizes[name] for name in group]), strict=True):
            tensors[f"{name}.down"], tensors[f"{name}.up"] = layer.down.detach().half(), up.detach().half()
    save_file(tensors, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def _restore(adapted: dict[Group, _Adapted], path: Path) -> None:
    try:
        tensors = load_file(path)
        for group, layer in adapted.items():
            layer.down.data.copy_(tensors[f"{group[0]}.down"])
            layer.up.data.copy_(torch.cat([tensors[f"{name}.up"] for name in group]))
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise BadInput(f"{path.name} is not an adapter for this model.") from error


def _descend(
    objective: Objective,
    layers: Sequence[_Adapted],
    steps: Sequence[Sequence[Lesson]],
    rate: float,
    report: Callable[[str], None],
) -> None:
    downs, ups = [layer.down for layer in layers], [layer.up for layer in layers]
    groups: list[dict[str, Any]] = [{"params": downs, "lr": rate / 2}, {"params": ups}]
    groups.append({"params": [objective.head], "lr": _HEAD_RATE})
    optimiser = torch.optim.AdamW(groups, rate, (0.9, 0.98), fused=True)
    warm_up = max(2, len(steps) // 25)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda i: min((i + 1) / warm_up, 1.02 - i / len(steps)))
    for step, batch in enumerate(steps, 1):
        loss = objective(batch)
        loss.backward()
        nn.utils.clip_grad_norm_([*downs, *ups], 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        report(f"Step {step} of {len(steps)}: loss {loss.item():.3f}")


def tune(
    name: str,
    entries: Sequence[Entry],
    rounds: Sequence[Sequence[GradedBrief]],
    path: Path,
    device: torch.device,
    plan: Plan,
    report: Callable[[str], None],
    start: Path | None = None,
) -> tuple[float, float]:
    """Write an adapter to `path`, and return the loss on briefs kept out of training, before and after.

    It imitates the entries, unless it has an adapter to `start` from, then learns from each round of grades.
    The file is written after every stage, so an interrupted run can be started from it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(plan.seed)
    rng = random.Random(plan.seed)
    model, layers = open_float(name, device, template=PLAIN)
    sizes = {layer_name: layer.size for layer_name, layer in layers.items()}
    adapted, objective = _adapt(model, layers, plan), Objective(model)
    del layers

    def lessons(some: Sequence[Entry]) -> list[Lesson]:
        return [lesson(entry, model.tokenizer, PLAIN, rng) for entry in rng.sample(some, len(some))]

    shuffled, kept = rng.sample(entries, len(entries)), max(1, len(entries) // 60)
    held_out, taught = batches(lessons(shuffled[:kept]), plan.batch_tokens), shuffled[kept:]
    if start:
        _restore(adapted, start)
    before = _held_out_loss(objective, held_out)
    if not start:
        steps = [batch for _ in range(plan.epochs) for batch in batches(lessons(taught), plan.batch_tokens)]
        _descend(objective, list(adapted.values()), steps, plan.learning_rate, report)
        for layer in adapted.values():
            layer.up.data *= plan.strength
    _save(adapted, sizes, path)
    # The graded lines are nearly all English slogans with no idea, so the rest is rehearsed among them.
    others = [e for e in taught if e.style != "slogan" or e.brief.language != "en" or e.lines[0].idea]
    for number, grades in enumerate(rounds, 1):
        mixed = [one for brief in grades if (one := contrast(brief, model.tokenizer, PLAIN, rng))]
        mixed += lessons(others)[: len(mixed) // 5]
        rng.shuffle(mixed)
        _descend(objective, list(adapted.values()), batches(mixed, plan.batch_tokens), plan.preference_rate, report)
        _save(adapted, sizes, path)
        report(f"Round {number} of {len(rounds)} is saved")
    return before, _held_out_loss(objective, held_out)
