"""Whether a page of the notebook is about a brief's product."""

import json
import math
import re
from collections.abc import Callable, Collection
from functools import cache

from catchline.engine.text.lexicon import word_list, zipf
from catchline.engine.text.phrases import fold, plain_words
from catchline.engine.text.similarity import content_stems, stems
from catchline.engine.writing import Brief
from catchline.models.writer.corpus import ASSETS
from catchline.models.writer.pages import Page
from catchline.models.writer.shortlist import sigmoid

WEIGHTS = ASSETS / "page_fit.json"
LEAST_FIT = 0.5
_ROOT = 4  # Letters enough to see "surgeon" in "surgery".
_FOODS = "alcohol|caffeine|dairy|egg|fat|gluten|grain|lactose|meat|nut|soy|sugar|wheat"
_DIET = re.compile(
    rf"\b(?:({_FOODS})[ -]?(?:free|less)\b|(?:no|non|zero|without)[ -]({_FOODS})|(plant)[ -]based"
    r"|(vegan|vegetarian|decaf|halal|kosher))"
)
_USED = re.compile(r"\b(?:second[ -]?hand|pre-?(?:loved|owned)|refurbished|used(?! (?:by|for|in|to)\b))\b")


def _head(phrase: str) -> str:
    """The word that says what the thing is: "leads", in "rope leads for dogs"."""
    words, joining = stems(phrase), word_list("function") - {"and"}
    end = next((place for place, word in enumerate(words) if place and word in joining), len(words))
    return words[end - 1] if words else ""


def clues(product: str, page: Page, closeness: float, rivals: Collection[float]) -> dict[str, float]:
    """What is known of a page, given its closeness in meaning to the product and that of each of the nearest pages."""
    rarity = {stem: 8 - zipf(word) for word in plain_words(product) for stem in content_stems(word)}
    named = content_stems(" ".join(page.names))
    roots = {stem[:_ROOT] for stem in named | content_stems(" ".join(page.ideas))}

    def share(known: Callable[[str], bool]) -> float:
        return sum(weight for stem, weight in rarity.items() if known(stem)) / (sum(rarity.values()) or 1)

    return {
        "base": 1,
        "closeness": closeness,
        "lag": max(rivals) - closeness,
        "lead": closeness - sum(rivals) / len(rivals),
        "kind_of": any(content_stems(name) <= rarity.keys() and _head(name) == _head(product) for name in page.names),
        "titled": content_stems(page.names[0]) <= rarity.keys(),
        "named": share(named.__contains__),
        "mentioned": share(lambda stem: stem[:_ROOT] in roots),
        "length": math.log(len(rarity) or 1),
    }


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_text(encoding="utf-8")))


def chance(known: dict[str, float]) -> float:
    return sigmoid(sum(_weights()[name] * value for name, value in known.items()))


def contradicts(brief: Brief, page: Page) -> bool:
    """A bakery's page speaks of butter, which a vegan one leaves out. A maker's page does not suit a reseller."""
    if _USED.search(fold(brief.product)) and not _USED.search(fold("; ".join(page.names))):
        return True
    asked, known = (
        {"".join(groups) for groups in _DIET.findall(fold(text))}
        for text in (f"{brief.product}; {brief.details}; {brief.audience or ''}", "; ".join(page.names))
    )
    return not asked <= known
