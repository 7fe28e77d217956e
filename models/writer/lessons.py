"""Corpus entries as token trees with known lines: what training learns from and conversion is checked on."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor

from catchline.models.writer.corpus import Entry, Graded, GradedBrief, corpus
from catchline.models.writer.prompts import SHORT_CHARS, Template, describe
from catchline.models.writer.tree import Tree

_MOST_GOOD = 3


def encode(tokenizer: Any, text: str, *, markup: bool = False) -> list[int]:
    """Token ids. Unless it is our own `markup`, text that spells a special token stays text."""
    ids: list[int] = tokenizer(text, add_special_tokens=False, split_special_tokens=not markup).input_ids
    return ids


@dataclass(frozen=True)
class Lesson:
    """A brief's tokens, and for each of its lines the stem's tokens and the line's."""

    brief: list[int]
    lines: list[tuple[list[int], list[int]]]
    grades: tuple[float, ...] = ()
    """One for each line, unless all are there to be imitated."""

    def __len__(self) -> int:
        return len(self.brief) + sum(len(stem) + len(line) - 1 for stem, line in self.lines)


def lesson(entry: Entry, tokenizer: Any, template: Template, rng: random.Random) -> Lesson:
    """Ask for an entry's lines as users might: some with keywords, a limit, or earlier lines to go by."""
    examples, good, bad = list(entry.lines), [], []
    if entry.style == "slogan" and entry.brief.language == "en" and len(examples) > 1 and rng.random() < 0.1:
        good = [examples.pop(rng.randrange(len(examples))).text]
        bad = [rng.choice(rng.choice(corpus()).lines).text[:60]] if rng.random() < 0.6 else []
    lines = []
    for example in examples:
        keywords = rng.sample(example.keywords, len(example.keywords)) if rng.random() < 0.4 else []
        limit = len(example.text) if len(example.text) <= SHORT_CHARS and rng.random() < 0.5 else None
        stem = encode(tokenizer, template.stem(example.angle, keywords, limit, example.idea))
        stem += encode(tokenizer, template.handover, markup=True)
        lines.append((stem, encode(tokenizer, f"{template.lead}{example.text}\n")))
    return Lesson(encode(tokenizer, describe(entry.brief, entry.style, good, bad)), lines)


def graded_lesson(one: GradedBrief, chosen: Sequence[Graded], tokenizer: Any, template: Template) -> Lesson:
    lines = [
        (
            encode(tokenizer, template.stem(line.angle, one.keywords, one.max_chars, line.idea)),
            encode(tokenizer, f" {line.text}\n"),
        )
        for line in chosen
    ]
    return Lesson(encode(tokenizer, describe(one.brief, one.style)), lines, tuple(line.grade for line in chosen))


def contrast(one: GradedBrief, tokenizer: Any, template: Template, rng: random.Random) -> Lesson | None:
    """A few of a brief's best lines, then a few of its poor ones. None if it lacks either."""
    good, poor = one.good, one.poor
    good = sorted(good, key=lambda line: rng.random() - line.grade)[:_MOST_GOOD]
    chosen = [*good, *rng.sample(poor, min(len(poor), len(good) + 1))]
    return graded_lesson(one, chosen, tokenizer, template) if good and poor else None


def sample(tokenizer: Any, template: Template, *, tokens: int, seed: int) -> list[Lesson]:
    """Random lessons of about that many tokens in all."""
    rng, lessons = random.Random(seed), list[Lesson]()
    while sum(map(len, lessons)) < tokens:
        whole = lesson(rng.choice(corpus()), tokenizer, template, rng)
        lessons.append(Lesson(whole.brief, whole.lines[:2]))
    return lessons


class Reading(NamedTuple):
    logits: Tensor
    """For every token of every line. Prompts carry no prediction."""
    targets: Tensor
    nodes: list[list[int]]
    """Each line's, short of its line break."""


def read(tree: Tree, lessons: Iterable[Lesson]) -> Reading:
    growth, paths, targets = tree.growth(), [], []
    for one in lessons:
        brief = growth.add(tree.top, one.brief)
        for stem, line in one.lines:
            paths.append(growth.follow(brief, stem, line))
            targets += line
    logits, nodes = tree.grow(growth)[list(chain.from_iterable(paths))], list(growth.wanted)
    lines = [[nodes[row] for row in rows[1:]] for rows in paths]
    return Reading(logits, torch.tensor(targets, device=logits.device), lines)


def predict(tree: Tree, lessons: Iterable[Lesson]) -> tuple[Tensor, Tensor]:
    """Logits for every token of every line, and the tokens themselves."""
    return read(tree, lessons)[:2]


def divergence(reference: Tensor, logits: Tensor) -> float:
    """Mean KL from the reference's predictions, in nats a token."""
    log_p, log_q = reference.log_softmax(-1), logits.log_softmax(-1)
    return float((log_p.exp() * (log_p - log_q)).sum(-1).mean())


def batches(lessons: Sequence[Lesson], tokens: int) -> list[list[Lesson]]:
    packed: list[list[Lesson]] = [[]]
    for one in lessons:
        if sum(map(len, packed[-1])) >= tokens:
            packed.append([])
        packed[-1].append(one)
    return packed
