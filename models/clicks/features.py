"""What the click model sees of a line: a small encoder's states, and its words and word pieces."""

import re
import zlib

from catchline.models.text_encoder import plain

LAYERS = (2, 4, 6)
"""The last layer is tuned to keep only meaning; earlier ones still carry phrasing, which draws clicks."""


def grams(line: str) -> set[int]:
    """Checksums of the line's words, pairs of words, and runs of three to five letters."""
    words = re.findall(r"\w+(?:'\w+)?|[^\w\s]", plain(line))
    edged = ["^", *words, "$"]
    whole = {*words, *(" ".join(edged[start : start + 2]) for start in range(len(edged) - 1))}
    pieces = {f" {word} "[start : start + n] for word in words for n in (3, 4, 5) for start in range(len(word) + 3 - n)}
    # The lowest bit tells the two sorts apart, since training restrains them differently.
    return {2 * zlib.crc32(gram.encode()) for gram in whole} | {2 * zlib.crc32(gram.encode()) + 1 for gram in pieces}
