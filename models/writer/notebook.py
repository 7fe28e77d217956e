"""Ideas for common trades, and the ones that suit a brief. A small model words an idea far better than it finds one."""

import math
import re
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from catchline.engine.text.lexicon import word_list
from catchline.engine.text.phrases import fold
from catchline.engine.text.similarity import content_stems, stems
from catchline.engine.writing import Brief
from catchline.models.host import Host
from catchline.models.text_encoder import ENCODER, Encoder
from catchline.models.vector_cache import cached_vectors
from catchline.models.writer.corpus import ASSETS, Idea

CACHE_FILE = "trades.safetensors"
_LAST_LAYER = -1
_NEAREST = 5
_LEAST_FIT = 0.6
_PART_FIT = 0.85
_LEFT_OUT = "alcohol|caffeine|dairy|egg|fat|gluten|grain|lactose|meat|nut|soy|sugar|wheat"
_DIET = re.compile(
    rf"\b(?:({_LEFT_OUT})[ -]?(?:free|less)\b|(?:no|non|zero|without)[ -]({_LEFT_OUT})|(plant)[ -]based"
    r"|(vegan|vegetarian|decaf|halal|kosher))"
)


class Page(NamedTuple):
    names: tuple[str, ...]
    ideas: dict[str, int]
    """Each with its mark."""


@cache
def pages() -> tuple[Page, ...]:
    found = []
    for path in sorted((ASSETS / "ideas").glob("*.txt")):
        for block in f"\n{path.read_text(encoding='utf-8')}".split("\n#")[1:]:
            heading, *rows = filter(None, map(str.strip, block.splitlines()))
            found.append(
                Page(tuple(name.strip() for name in heading.split("|")), {row[2:]: int(row[0]) for row in rows})
            )
    return tuple(found)


def _head(phrase: str) -> str:
    """The word that says what the thing is: "leads", in "rope leads for dogs"."""
    words, joining = stems(phrase), word_list("function") - {"and"}
    end = next((place for place, word in enumerate(words) if place and word in joining), len(words))
    return words[end - 1] if words else ""


def _fit(product: str, page: Page, closeness: float, lag: float) -> float:
    """A logistic fit to model-labelled pairs of products and pages. `lag` is how far it trails the nearest page."""
    words = content_stems(product)
    kind_of = any(content_stems(name) <= words and _head(name) == _head(product) for name in page.names)
    known = len(words & content_stems(" ".join([*page.names, *page.ideas]))) / max(1, len(words))
    return 1 / (1 + math.exp(4.99 - 4.57 * closeness + 5.96 * lag - 1.78 * kind_of - 2.68 * known))


def _parts(product: str) -> list[str]:
    """The trades in "plumbing and heating". In "salt and vinegar crisps", the first words only qualify the last."""
    parts = re.split(r" (?:and|&) ", fold(product))
    if len(parts) != 2 or any(word in word_list("function") - {"it"} for part in parts for word in part.split()):
        return []
    return parts[1:] if " " in parts[1] else parts


def _contradicts(brief: Brief, page: Page) -> bool:
    """A bakery's page speaks of butter, which a vegan one leaves out."""
    asked, known = (
        {"".join(groups) for groups in _DIET.findall(fold(text))}
        for text in (f"{brief.product}; {brief.details}; {brief.audience or ''}", "; ".join(page.names))
    )
    return not asked <= known


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)  # type: ignore[no-any-return]


class Notebook:
    def __init__(self, host: Host) -> None:
        self._host, self._encoder = host, Encoder(host, [_LAST_LAYER])
        headings = ["|".join(page.names) for page in pages()]
        self._vectors = cached_vectors(headings, ENCODER, self._centres, host.settings.cache_dir / CACHE_FILE)

    def ideas(self, brief: Brief) -> list[Idea]:
        """From the pages that are probably about the product, or failing that about one of its trades."""
        found = self._look_up(brief.product) or [
            (page, _PART_FIT * fit) for part in _parts(brief.product) for page, fit in self._look_up(part)[:1]
        ]
        suited = ((page, fit) for page, fit in found if fit >= _LEAST_FIT and not _contradicts(brief, page))
        return [Idea(text, fit, mark) for page, fit in suited for text, mark in page.ideas.items()]

    def _look_up(self, product: str) -> list[tuple[Page, float]]:
        closeness = (self._vectors * self._embed([product])).sum(1)
        nearest = {int(index): float(closeness[index]) for index in np.argsort(-closeness, kind="stable")[:_NEAREST]}
        fits = [
            (pages()[i], _fit(product, pages()[i], near, max(nearest.values()) - near)) for i, near in nearest.items()
        ]
        return sorted((pair for pair in fits if pair[1] >= _LEAST_FIT), key=itemgetter(1), reverse=True)

    def _centres(self, headings: Sequence[str]) -> NDArray[np.float32]:
        """The mean direction of each heading's names."""
        self._host.report("Indexing the stock ideas, which is done once")
        starts = np.cumsum([0, *(heading.count("|") + 1 for heading in headings[:-1])])
        return _unit(np.add.reduceat(self._embed("|".join(headings).split("|")), starts))

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return _unit(self._encoder(texts, 256).numpy())
