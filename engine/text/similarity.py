"""Telling when two lines are nearly the same."""

from collections.abc import Sequence
from functools import lru_cache

from catchline.engine.text.lexicon import stem, word_list
from catchline.engine.text.phrases import fold, plain_words, without

_CONTRACTIONS = {"re": "are", "m": "am", "ll": "will", "ve": "have", "d": "would"}


def near_copy(a: str, b: str, shared: tuple[str, ...] = ()) -> bool:
    """Whether a reader would call two lines the same line. `shared` phrases, which both must have, do not count."""
    if fold(a) == fold(b):
        return True
    a, b = without(a, shared), without(b, shared)
    first, second = stems(a), stems(b)
    longest = max(len(first), len(second))
    if edit_distance(first, second) <= longest // 4:
        return bool(longest or shared)
    ours, theirs = content_stems(a), content_stems(b)
    return bool(ours) and len(ours & theirs) >= 0.75 * len(ours | theirs)


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    """The text's words with inflections, contractions and dropped g's levelled."""
    found: list[str] = []
    for word in plain_words(fold(text).replace("in' ", "ing ").replace("&", " and ")):
        head, _, clitic = word.partition("'")
        if clitic == "s" and head in ("it", "that", "there", "what", "where", "here", "life"):
            found += [head, "is"]
        elif clitic in _CONTRACTIONS:
            found += [head, _CONTRACTIONS[clitic]]
        else:
            found.append(word)
    return tuple(word if word in word_list("function") else stem(word) for word in found)


def edit_distance(a: Sequence[str], b: Sequence[str]) -> int:
    """The fewest items to change, add or drop to turn one sequence into the other."""
    row = list(range(len(b) + 1))
    for i, ours in enumerate(a, 1):
        diagonal, row[0] = row[0], i
        for j, theirs in enumerate(b, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (ours != theirs))
    return row[-1]


def content_stems(text: str) -> set[str]:
    return set(stems(text)) - word_list("function")
