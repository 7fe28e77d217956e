"""Fits the weights of `page_fit` to model-labelled pages for products that no page is named after."""

from collections.abc import Sequence

import torch

from catchline.engine.jobs import Value
from catchline.models.writer.corpus import ASSETS
from catchline.models.writer.critic_training import logistic
from catchline.models.writer.notebook import Notebook
from catchline.models.writer.page_fit import LEAST_FIT, clues
from catchline.models.writer.pages import pages

_FOLDS = 5


class Match(Value):
    product: str
    pages: dict[str, int]
    """The titles of its five nearest pages, each with a mark: 0 another business, 1 close, 2 the same."""


def matches() -> list[Match]:
    return list(map(Match.model_validate_json, (ASSETS / "matches.jsonl").read_text(encoding="utf-8").splitlines()))


def train(notebook: Notebook, labelled: Sequence[Match]) -> tuple[dict[str, float], dict[str, float]]:
    """The weights and, for products kept out, the shares that find a page and that find one for another business."""
    places, known = {page.title: place for place, page in enumerate(pages())}, []
    for match in labelled:
        closeness = notebook.closeness(match.product)
        near = {places[title]: float(closeness[places[title]]) for title in match.pages}
        known.append([clues(match.product, pages()[i], near[i], max(near.values())) for i in near])
    rows = torch.tensor([[list(one.values()) for one in five] for five in known], dtype=torch.float64)
    suits = rows.new_tensor([list(match.pages.values()) for match in labelled]) / 2
    odds = torch.zeros_like(suits)
    for fold in range(_FOLDS):
        out = torch.arange(len(rows)) % _FOLDS == fold
        odds[out] = rows[out] @ logistic(rows[~out].flatten(0, 1), suits[~out].flatten())
    best, place = odds.sigmoid().max(1)
    found, wrong = best >= LEAST_FIT, suits.gather(1, place[:, None])[:, 0] == 0
    weights = logistic(rows.flatten(0, 1), suits.flatten()).round(decimals=3).tolist()
    shares = {"found": float(found.double().mean()), "wrong": float((found & wrong).double().mean())}
    return dict(zip(known[0][0], weights, strict=True)), shares
