"""The `membedding` method: a three-layer MLP from a caption's words to the vector of the picture it suits."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn

from catchline.engine.memes.jobs import Scene
from catchline.models.memes.networks import Trained, commonest, freeze, thaw
from catchline.models.memes.vectors import Vectors, unpack
from catchline.models.training.loop import Plan, Task, fit
from catchline.models.vector_cache import Embed

EPOCHS = 40
_HIDDEN = 192
_Example = tuple[tuple[int, ...], bool, int]
"""A caption's terms, whether it came with a picture, and the row of its scene."""


class _Network(nn.Module):
    """A bag of terms is a first layer over their counts. Word vectors are frozen, and pass through `project`."""

    def __init__(self, terms: int, width: int, word_vectors: Tensor | None = None) -> None:
        super().__init__()
        table = torch.randn(terms, _HIDDEN) if word_vectors is None else word_vectors
        self.table = nn.Parameter(table, requires_grad=word_vectors is None)
        self.project = nn.Identity() if word_vectors is None else nn.Linear(table.shape[1], _HIDDEN, bias=False)
        # Pictures lie far from descriptions, so each has an output of its own.
        self.layers = nn.Sequential(
            nn.LayerNorm(_HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 2 * width)
        )

    def forward(self, bags: Sequence[Sequence[int]], pictured: Sequence[bool]) -> Tensor:
        terms = torch.tensor([term for bag in bags for term in bag], dtype=torch.long, device=self.table.device)
        starts = terms.new_tensor([0, *itertools.accumulate(map(len, bags[:-1]))])
        mean = nn.functional.embedding_bag(terms, self.table, starts)
        from_words, from_picture = self.layers(self.project(mean)).chunk(2, dim=-1)  # [captions, width] each
        return nn.functional.normalize(
            torch.where(terms.new_tensor(pictured).bool()[:, None], from_picture, from_words)
        )


def train(
    bank: Sequence[Scene],
    library: Sequence[Scene],
    device: torch.device,
    report: Callable[[str], None],
    *,
    word_vectors: Embed | None = None,
    epochs: int = EPOCHS,
    seed: int = 0,
) -> Trained:
    """From character trigrams, or from averaged `word_vectors`. The loss is 1 less the cosine."""
    by_word = word_vectors is not None
    theirs, own = (
        [term for scene in scenes for caption in scene.captions for term in _terms(caption.text, by_word)]
        for scenes in (bank, library)
    )
    vocabulary, scenes = commonest(theirs, own, 1), [*bank, *library]
    numbers = {term: number for number, term in enumerate(vocabulary)}
    examples = [
        (_bag(caption.text, numbers, by_word), scene.basis == "picture", row)
        for row, scene in enumerate(scenes)
        for caption in scene.captions
    ]
    targets = torch.from_numpy(unpack([scene.vector for scene in scenes])).to(device)
    table = torch.from_numpy(word_vectors(vocabulary)) if word_vectors else None
    torch.manual_seed(seed)
    network = _Network(len(vocabulary), targets.shape[1], table)

    def losses(batch: Sequence[_Example]) -> Tensor:
        bags, pictured, rows = zip(*batch, strict=True)
        return 1 - torch.cosine_similarity(network(bags, pictured), targets[list(rows)])

    # It chooses among the very captions it learns, so none is held out.
    plan = Plan(epochs, 5e-3, batch_size=64, seed=seed, patience=5, boosts={"table": 10})
    outcome = fit(Task(network, examples, (), losses), plan, device, report)
    with torch.no_grad():  # Averaging commutes with the projection, so serving needs no word vectors.
        state = network.layers.state_dict(prefix="layers.") | {"table": network.project(network.table)}
    return Trained(freeze(state | {"by_word": torch.tensor(by_word)}, vocabulary), outcome)


def place(weights: bytes, captions: Sequence[tuple[str, bool]]) -> Vectors:
    """A unit vector for each caption, given with whether it came with a picture."""
    state, vocabulary = thaw(weights)
    by_word, numbers = bool(state.pop("by_word")), {term: number for number, term in enumerate(vocabulary)}
    with torch.device("meta"):
        network = _Network(len(vocabulary), len(state["layers.4.bias"]) // 2)
    network.load_state_dict(state, assign=True)
    with torch.inference_mode():
        placed: Tensor = network([_bag(text, numbers, by_word) for text, _ in captions], [one for _, one in captions])
    return placed.numpy()


def _terms(text: str, by_word: bool) -> list[str]:
    found: list[str] = re.findall(r"\w+|[^\w\s]", text.casefold())
    return found if by_word else [f" {word} "[at : at + 3] for word in found for at in range(len(word))]


def _bag(text: str, numbers: Mapping[str, int], by_word: bool) -> tuple[int, ...]:
    return tuple(numbers[term] for term in _terms(text, by_word) if term in numbers)
