"""Whether a page of the notebook is about a brief's product."""

import json
import math
import re
from collections.abc import Callable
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
_ANIMALS = (
    "dog|pup|puppy|puppies", "cat|kitten", "horse|pony|ponies", "rabbit|bunny|bunnies", "hamster", "guinea pig",
    "chicken|hen", "parrot", "goldfish", "ferret", "reptile|lizard|snake", "cow|cattle", "sheep", "goat",
)  # fmt: skip


def _head(phrase: str) -> str:
    """The word that says what the thing is: "leads", in "rope leads for dogs"."""
    words, joining = stems(phrase), word_list("function") - {"and"}
    end = next((place for place, word in enumerate(words) if place and word in joining), len(words))
    return words[end - 1] if words else ""


def clues(product: str, page: Page, closeness: float, nearest: float) -> dict[str, float]:
    """What is known of a page, given its closeness in meaning to the product and that of the nearest page."""
    rarity = {stem: 8 - zipf(word) for word in plain_words(product) for stem in content_stems(word)}
    named = content_stems(" ".join(page.names))
    roots = {stem[:_ROOT] for stem in named | content_stems(" ".join(page.ideas))}

    def share(known: Callable[[str], bool]) -> float:
        return sum(weight for stem, weight in rarity.items() if known(stem)) / (sum(rarity.values()) or 1)

    return {
        "base": 1,
        "closeness": closeness,
        "lag": nearest - closeness,
        "kind_of": any(content_stems(name) <= rarity.keys() and _head(name) == _head(product) for name in page.names),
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


def other_animal(product: str, idea: str) -> bool:
    """A page for pet sitters has ideas about cats, which a dog walker cannot use."""
    asked, named = (
        {kind for kind in _ANIMALS if re.search(rf"\b(?:{kind})s?\b", fold(text))} for text in (product, idea)
    )
    return bool(asked and named and not asked & named)
