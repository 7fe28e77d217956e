"""Finds the stock ideas that suit a brief. A small model words an idea far better than it finds one."""

import re
from collections.abc import Sequence
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from catchline.engine.text.lexicon import word_list
from catchline.engine.text.names import is_product
from catchline.engine.text.phrases import fold
from catchline.engine.writing import Brief
from catchline.models.host import Host
from catchline.models.text_encoder import ENCODER, Encoder
from catchline.models.vector_cache import cached_vectors
from catchline.models.writer.corpus import Idea
from catchline.models.writer.page_fit import LEAST_FIT, chance, clues, contradicts, other_animal
from catchline.models.writer.pages import Page, pages

CACHE_FILE = "trades.safetensors"
_LAST_LAYER = -1
_NEAREST = 5
_PART_FIT = 0.85


def _parts(product: str) -> list[str]:
    """The trades in "plumbing and heating". In "salt and vinegar crisps", the first words only qualify the last."""
    first, comma, _ = product.partition(",")
    if comma and " " in first:  # "Maths tutoring, GCSE and A level"
        return [first]
    parts = re.split(r" (?:and|&) ", fold(product))
    if len(parts) != 2 or any(word in word_list("function") - {"it"} for part in parts for word in part.split()):
        return []
    return parts[1:] if " " in parts[1] else parts


def _remarked(brief: Brief) -> list[str]:
    """In "little otters, swimming lessons", the name was read as the product and the product as a remark."""
    remark = re.split(r"[,\n]", brief.details)[0]
    return [remark] if remark and not brief.brand and is_product(remark) else []


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)  # type: ignore[no-any-return]


class Notebook:
    def __init__(self, host: Host) -> None:
        self._host, self._encoder = host, Encoder(host, [_LAST_LAYER])
        headings = ["|".join(page.names) for page in pages()]
        self._vectors = cached_vectors(headings, ENCODER, self._centres, host.settings.cache_dir / CACHE_FILE)

    def ideas(self, brief: Brief) -> list[Idea]:
        """From the pages that are probably about the product, or failing that about one of its trades."""
        found = self._look_up(brief, brief.product) or [
            pair
            for part in (*_parts(brief.product), *_remarked(brief))
            for pair in self._look_up(brief, part, _PART_FIT)[:1]
        ]
        ideas = (Idea(text, fit, mark) for page, fit in found for text, mark in page.ideas.items())
        return [idea for idea in ideas if not other_animal(brief.product, idea.text)]

    def closeness(self, product: str) -> NDArray[np.float32]:
        """To each page, in meaning."""
        return (self._vectors * self._embed([product])).sum(1)  # type: ignore[no-any-return]

    def _look_up(self, brief: Brief, product: str, trust: float = 1) -> list[tuple[Page, float]]:
        if fold(product).startswith("for "):  # "Zoomph for dentists" says who buys, and is no dentist.
            return []
        closeness = self.closeness(product)
        nearest = [(pages()[i], float(closeness[i])) for i in np.argsort(-closeness, kind="stable")[:_NEAREST]]
        fits = [(page, trust * chance(clues(product, page, near, nearest[0][1]))) for page, near in nearest]
        suited = ((page, fit) for page, fit in fits if fit >= LEAST_FIT and not contradicts(brief, page))
        return sorted(suited, key=itemgetter(1), reverse=True)

    def _centres(self, headings: Sequence[str]) -> NDArray[np.float32]:
        """The mean direction of each heading's names."""
        self._host.report("Indexing the stock ideas, which is done once")
        starts = np.cumsum([0, *(heading.count("|") + 1 for heading in headings[:-1])])
        return _unit(np.add.reduceat(self._embed("|".join(headings).split("|")), starts))

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return _unit(self._encoder(texts, 256).numpy())
