"""Steers a line word by word through a sequence of parts of speech, leaving slots for its required phrases."""

import math
from collections.abc import Hashable, Sequence
from functools import cache, cached_property
from typing import NamedTuple, cast

import torch
from torch import Tensor

from catchline.engine.text.lexicon import in_dictionary, zipf
from catchline.engine.text.phrases import contains
from catchline.engine.text.shape import TAGS, tags, word_tags, words
from catchline.models.writer.manners import RULED
from catchline.models.writer.sampling import BARRED, Move
from catchline.models.writer.vocabulary import Vocabulary
from catchline.models.writer.word_guide import Limits, capitalised

_RAREST_ZIPF = 3.0
_UNLIKELY = 0.02
_MARKS = (",", ".", "?", "!", ":")


class Lexicon:
    """For each tag, how well each token fits it as a whole word. Built when a shape is first asked for."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    @cached_property
    def _tables(self) -> dict[str, Tensor]:
        """Log-odds of shape [tags, vocabulary] for a word in a sentence, opening one, and opening the line."""
        vocabulary = self._vocabulary
        tables = {place: [[BARRED] * vocabulary.size for _ in TAGS] for place in ("inside", "sentence", "line")}
        for token, piece in enumerate(vocabulary.pieces):
            word, lead = piece.lstrip(" "), " " * piece.startswith(" ")
            if piece in _MARKS:
                tables["inside"][TAGS.index("PUNCT")][token] = 0.0
            if not (word.isalpha() and word[1:] == word[1:].lower()) or (len(word) == 1 and word not in "aAI"):
                continue
            places = ["inside"] * (lead == " " and (word.islower() or word == "I"))
            places += ["sentence"] * (lead == " " and word[0].isupper())
            places += ["line"] * (lead == vocabulary.lead and word[0].isupper())
            if places and zipf(word.lower()) >= _RAREST_ZIPF and in_dictionary(word.lower()):
                for tag, chance in word_tags(word).items():
                    for place in places if chance >= _UNLIKELY else ():
                        tables[place][TAGS.index(tag)][token] = 0.7 * math.log(chance)
                if lead == " " and word[0].isupper():
                    tables["inside"][TAGS.index("PROPN")][token] = -2.0
        return {place: torch.tensor(table, device=vocabulary.device) for place, table in tables.items()}

    @cached_property
    def nothing(self) -> Tensor:
        return torch.full((self._vocabulary.size,), BARRED, device=self._vocabulary.device)

    @cached_property
    def endings(self) -> Tensor:
        vocabulary = self._vocabulary
        closing = [piece in (".", "?", "!") or vocabulary.ends_line(t) for t, piece in enumerate(vocabulary.pieces)]
        return self.nothing.masked_fill(torch.tensor(closing, device=vocabulary.device), 0)

    def fit(self, tag: str, place: str) -> Tensor:
        return self._tables[place][TAGS.index(tag)]


class _State(NamedTuple):
    slot: int
    unmet: frozenset[str]
    place: str = "line"
    pending: tuple[int, ...] = ()
    """The rest of a phrase that has been begun."""


class ShapeGuide:
    """A `strict` guide also asks the tagger, as the line grows, whether it reads the words as intended."""

    kin = 1000
    manner = RULED
    patience = math.inf

    def __init__(self, limits: Limits, vocabulary: Vocabulary, lexicon: Lexicon, *, strict: bool) -> None:
        self._limits, self._vocabulary, self._lexicon, self._strict = limits, vocabulary, lexicon, strict
        shape = list(limits.rules.shape)
        while len(shape) > 1 and shape[-1] == "PUNCT":
            shape.pop()
        self._shape = tuple(shape)
        # Words of the brief may take several tokens, which the lexicon cannot offer.
        given = [word for word in words(limits.rules.given)[:40] if len(vocabulary.spell(f" {word}")) > 1]
        self._optional = list(dict.fromkeys(filter(None, [limits.rules.brand, *given])))
        self._fit, self._placeable = cache(self._phrase_fit), cache(self._can_place)
        self._floor = _UNLIKELY
        if not self._placeable(0, frozenset(limits.phrases)):
            self._floor, self._strict = 0.0, False
            self._fit.cache_clear()
            self._placeable.cache_clear()
        self.start: Hashable = _State(0, frozenset(limits.phrases))
        self.possible = self._placeable(0, frozenset(limits.phrases))

    def _phrase_fit(self, phrase: str, slot: int) -> float | None:
        """Log-odds for the phrase filling the slots from this one on, or None where it cannot."""
        parts, total = words(phrase), 0.0
        if slot + len(parts) > len(self._shape):
            return None
        for word, tag in zip(parts, self._shape[slot:], strict=False):
            named = tag == "PROPN" and word[0].isalpha() and (word[0].isupper() or phrase in self._limits.phrases)
            chance = max(word_tags(word).get(tag, 0.0), 0.5 * named * word[0].isupper(), _UNLIKELY * named)
            if chance < self._floor / 4:
                return None
            total += 0.7 * math.log(chance + 1e-4)
        return total

    def _can_place(self, slot: int, unmet: frozenset[str]) -> bool:
        if not unmet:
            return True
        if sum(len(words(phrase)) for phrase in unmet) > len(self._shape) - slot:
            return False
        return self._placeable(slot + 1, unmet) or any(
            self._fit(phrase, slot) is not None and self._placeable(slot + len(words(phrase)), unmet - {phrase})
            for phrase in unmet
        )

    def bias(self, state: Hashable) -> Tensor:
        slot, unmet, place, pending = cast(_State, state)
        if pending or not self._placeable(slot + 1, unmet):
            return self._lexicon.nothing
        return self._lexicon.endings if slot >= len(self._shape) else self._lexicon.fit(self._shape[slot], place)

    def room(self, text: str) -> int:
        return max(0, self._limits.room(text))

    def owed(self, text: str) -> int:
        return len(self._limits.unmet(text))

    def pulls(self, state: Hashable, text: str) -> Sequence[Move]:
        now = cast(_State, state)
        if now.pending:
            return [Move(now.pending[0], 6, now._replace(pending=now.pending[1:]))]
        moves = []
        for phrase in [*sorted(now.unmet), *(word for word in self._optional if not contains(text, word))]:
            fit, after = self._fit(phrase, now.slot), now.slot + len(words(phrase))
            if fit is None or not self._placeable(after, now.unmet - {phrase}):
                continue
            word = capitalised(phrase) if now.place != "inside" or self._shape[now.slot] == "PROPN" else phrase
            spelt = (" " if text else self._vocabulary.lead) + word
            if self._allows((text + spelt).lstrip(), after):
                first, *rest = self._vocabulary.spell(spelt)
                following = _State(after, now.unmet - {phrase}, "inside", tuple(rest))
                moves.append(Move(first, fit + (1.5 if phrase in now.unmet else -1), following))
        return moves

    def step(self, state: Hashable, text: str, token: int) -> Move | None:
        now, word = cast(_State, state), self._vocabulary.piece(token).strip()
        if now.slot > len(self._shape) or not self._allows(text, now.slot + 1):
            return None
        place = "sentence" if word in (".", "?", "!") else "inside"
        return Move(token, 0, _State(now.slot + 1, now.unmet, place))

    def _allows(self, text: str, filled: int) -> bool:
        if self._limits.room(text) < 2 * max(0, len(self._shape) - filled) or not self._limits.allow(text):
            return False
        # The tags of the last two words may still change with what follows.
        settled = len(self._shape) if filled >= len(self._shape) else max(0, filled - 2)
        return not self._strict or not settled or tags(text)[:settled] == self._shape[:settled]

    def may_end(self, state: Hashable, text: str) -> bool:
        now = cast(_State, state)
        return now.slot >= len(self._shape) and not now.unmet and not now.pending
