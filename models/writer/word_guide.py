"""Steers a line to its required phrases and away from banned ones, within its length."""

import re
from collections.abc import Hashable, Sequence
from typing import Literal

import torch
from torch import Tensor

from catchline.engine.text.formats import length, limit
from catchline.engine.text.lexicon import begins_word
from catchline.engine.text.phrases import contains, fold, mentions
from catchline.engine.writing import Style, WriteJob
from catchline.models.writer.inspiration import copies, distorts
from catchline.models.writer.manners import FREE, RULED, WORDING
from catchline.models.writer.sampling import BARRED, Move
from catchline.models.writer.vocabulary import Vocabulary

USUAL_CHARS: dict[Style, int] = {
    "slogan": 44,
    "headline": 28,
    "description": 80,
    "subject": 44,
    "sms": 115,
    "post": 105,
}
LONG_STYLES = ("description", "sms", "post")
_DIGITS = re.compile(r"\d+")
_CLOSED = re.compile(r"(?<!\d)[.!]$")
_ABBREVIATION = re.compile(r"[A-Z][a-z]{0,2}\.|(?:\w\.)+|vs\.")
_LETTERS = re.compile(r"[^\W\d_]+")
_LAST_LETTERS = re.compile(r"[^\W\d_]+$")


def capitalised(phrase: str) -> str:
    """The phrase as it opens a sentence; `iPhone` stays as it is."""
    return phrase[0].upper() + phrase[1:] if phrase.split()[0].islower() else phrase


class Limits:
    """The rules that a line can break before it is finished."""

    def __init__(self, job: WriteJob, phrases: Sequence[str], idea: str = "") -> None:
        self.rules, rules, style = job.rules, job.rules, job.style
        self.idea = idea
        self._english = job.brief.language == "en"
        self._own_words = set(_LETTERS.findall(fold(" ".join([rules.given, rules.brand or "", idea, *phrases]))))
        self.phrases = [
            p for p in dict.fromkeys(phrases) if not any(len(q) > len(p) and contains(q, p) for q in phrases)
        ]
        self._numbers = _DIGITS.findall(" ".join([rules.given, *phrases]))
        shortest = sum(len(phrase) + 1 for phrase in self.phrases)
        self.usual = min(rules.max_chars or 10_000, max(USUAL_CHARS[style], shortest + 20))
        self.shortest = self.usual // 2 if style in LONG_STYLES else 1
        self.one_sentence = style not in LONG_STYLES and not idea  # An idea may have its turn in a second one.
        self._longest = 2 * max(USUAL_CHARS[style], shortest)

    def unmet(self, text: str) -> list[str]:
        return [phrase for phrase in self.phrases if not contains(text, phrase)]

    def room(self, text: str) -> int:
        """Characters left. A closing full stop is not counted, since a line stands without it."""
        text = text.removesuffix(".").rstrip("\ufffd")
        return min(limit(text, self.rules) or 10_000, self._longest) - length(text, self.rules.format)

    def whole(self, text: str) -> bool:
        """Whether a one-sentence line has said its sentence. A shorter one may be the first of two beats."""
        *earlier, last = text.split() or [""]
        if not (self.one_sentence and len(earlier) >= 3 and _CLOSED.search(last)) or _ABBREVIATION.fullmatch(last):
            return False
        return not re.search(rf"{re.escape(last)}\w", self.rules.given, re.I)  # The dot of a web address.

    def mask(self, vocabulary: Vocabulary) -> Tensor:
        """Bars the tokens that break a rule wherever they stand. `allow` catches what takes several tokens."""
        spellings = (f" {form}" for word in self.rules.avoid for form in (word.lower(), word.title(), word.upper()))
        barred = [tokens[0] for tokens in map(vocabulary.spell, spellings) if len(tokens) == 1]
        given = " ".join(self._numbers)
        barred += [token for token, runs in vocabulary.numerals.items() if not all(run in given for run in runs)]
        mask = torch.zeros(vocabulary.size, device=vocabulary.device)
        return mask.index_fill_(0, mask.new_tensor(barred, dtype=torch.long), BARRED)

    def allow(self, text: str) -> bool:
        if any(mentions(text, phrase) for phrase in self.rules.avoid):
            return False
        if self.idea and (copies(self.idea, text) or distorts(self.idea, f"{text} ")):
            return False
        # A small model that strays into a non-word, or misspells the brand, never recovers.
        last = _LAST_LETTERS.search(fold(text))
        if last and self._english and not (begins_word(last[0]) or any(w.startswith(last[0]) for w in self._own_words)):
            return False
        return all(any(number.startswith(run) for number in self._numbers) for run in _DIGITS.findall(text))


class WordGuide:
    """The pull toward an unmet phrase grows as room runs out, so it lands at the first place that reads well."""

    start: Hashable = None

    def __init__(
        self, limits: Limits, vocabulary: Vocabulary, *, urge: float = 0.0, place: Literal["start", "end"] | None = None
    ) -> None:
        self._limits, self._vocabulary, self._place = limits, vocabulary, place
        self._urge = urge + max(0, len(limits.phrases) - 1)  # Several phrases must start early to fit one sentence.
        self.patience = 9 + 3 * urge
        # A card shows one line for each opening, so many forks of one would be wasted.
        hard = limits.phrases or (limits.rules.max_chars or 10_000) <= limits.usual
        self.kin = 0 if not hard else 2 if len(limits.phrases) < 3 and limits.one_sentence else 1
        self.manner = WORDING if limits.idea else RULED if hard else FREE
        self._mask = limits.mask(vocabulary)

    def bias(self, state: Hashable) -> Tensor:
        return self._mask

    def room(self, text: str) -> int:
        return max(0, self._limits.room(text))

    def owed(self, text: str) -> int:
        return len(self._limits.unmet(text))

    def pulls(self, state: Hashable, text: str) -> Sequence[Move]:
        unmet = self._limits.unmet(text)
        if not unmet:
            return self._closings(text)
        needed = sum(len(phrase) + 1 for phrase in unmet)
        used = min(1.0, len(text) / max(1, self._limits.usual - needed - 4))
        slack = (min(self._limits.room(text), self._limits.usual + 20 - len(text)) - needed) / len(unmet)
        bonus = self._urge + 5 * used**2 + 6 * used * min(1.0, max(0.0, 1 - slack / 16))
        moves: dict[int, Move] = {}
        for phrase in unmet:
            if (going_on := self._continuation(text, phrase)) is not None:
                moves[going_on] = Move(going_on, bonus + 7)
            elif self._limits.room(text) >= needed - (not text):
                opening = not text or text[-1] in ".!?"
                spelt = (" " if text else self._vocabulary.lead) + (capitalised(phrase) if opening else phrase)
                first = self._vocabulary.spell(spelt)[0]
                placed = {None: 0, "start": 4 * (used < 0.3), "end": -6 * (used < 0.5)}[self._place]
                moves.setdefault(first, Move(first, bonus + placed))
        return list(moves.values())

    def _closings(self, text: str) -> list[Move]:
        """A line that has made room for its phrases tends to run on, so it is urged to stop where it can."""
        limits = self._limits
        if limits.whole(text):  # A second sentence nearly always weakens it.
            return [Move(token, 30) for token in self._vocabulary.spell("\n")[-1:]]
        if not (limits.phrases and limits.one_sentence and text[-1:].isalnum()):
            return []
        bonus = 4 * min(1.0, len(text) / limits.usual) ** 2
        marks = ".?" if limits.room(text) > 0 else "."
        return [Move(self._vocabulary.spell(mark)[-1], bonus) for mark in marks]

    def _continuation(self, text: str, phrase: str) -> int | None:
        """The next token of the phrase, if the text ends part of the way through it."""
        vocabulary, padded = self._vocabulary, f" {text}"
        for spelt in dict.fromkeys([f" {phrase}", f" {capitalised(phrase)}", capitalised(phrase)]):
            tokens = vocabulary.spell(spelt)
            for count in range(len(tokens) - 1, 0, -1):
                begun = vocabulary.line(tokens[:count])
                if padded.endswith(f" {begun}"):
                    return tokens[count]
        return None

    def step(self, state: Hashable, text: str, token: int) -> Move | None:
        folded = fold(text)
        needed, within = 0, False
        for phrase in map(fold, self._limits.unmet(text)):
            begun = next((size for size in range(len(phrase), 0, -1) if folded.endswith(phrase[:size])), -1)
            needed, within = needed + len(phrase) - begun, within or begun > 0
        # After its full stop, a one-sentence line could only bolt a phrase on.
        if needed and not within and self._limits.one_sentence and _CLOSED.search(text):
            return None
        return Move(token, 0) if self._limits.room(text) >= needed and self._limits.allow(text) else None

    def may_end(self, state: Hashable, text: str) -> bool:
        return len(text) >= self._limits.shortest and not self._limits.unmet(text)
