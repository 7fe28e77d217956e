"""What the writer learns from: model-written lines for invented briefs, and model-labelled grades of its own."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from catchline.engine.jobs import Value
from catchline.engine.writing import Angle, Brief, Style

ASSETS = Path(__file__).parent / "assets"
ROUNDS = tuple(sorted((ASSETS / "rounds").glob("*.jsonl")))
"""Graded lines that the adapter is tuned on. Each round's came from the adapter as the one before had left it."""
GRADES = ASSETS / "grades.jsonl"
"""Graded lines for the critic, kept out of tuning. On lines that the adapter has learned, it would overfit."""
PRESENTABLE = 1.5


class Idea(NamedTuple):
    """A thought from the notebook, for the model to word."""

    text: str
    fit: float
    """The chance that its page is about the brief's product."""
    mark: float
    """Model-labelled: 2 borderline, 3 presentable, 4 excellent."""


class Example(Value):
    text: str
    angle: Angle
    keywords: tuple[str, ...] = ()
    idea: str = ""


class Entry(Value):
    brief: Brief
    style: Style
    lines: tuple[Example, ...]


class Graded(Value):
    text: str
    angle: Angle
    grade: float = Field(ge=0, le=3)
    """The mean over its readers: 0 broken or senseless, 1 sound but weak, 2 presentable, 3 excellent."""
    idea: str = ""


class GradedBrief(Value):
    brief: Brief
    style: Style = "slogan"
    keywords: tuple[str, ...] = ()
    max_chars: int | None = None
    lines: tuple[Graded, ...]

    @property
    def good(self) -> list[Graded]:
        return [line for line in self.lines if line.grade >= PRESENTABLE]

    @property
    def poor(self) -> list[Graded]:
        return [line for line in self.lines if line.grade <= 1]


def graded(path: Path) -> list[GradedBrief]:
    return [GradedBrief.model_validate_json(row) for row in path.read_text(encoding="utf-8").splitlines()]


@cache
def _entries(name: str) -> tuple[Entry, ...]:
    return tuple(map(Entry.model_validate_json, (ASSETS / name).read_text(encoding="utf-8").splitlines()))


def corpus() -> tuple[Entry, ...]:
    return _entries("corpus.jsonl")


def wordings() -> tuple[Entry, ...]:
    """Lines made from ideas by light edits. Taught cleverer ones, a small model garbles the idea."""
    return _entries("wordings.jsonl")
