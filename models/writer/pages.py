"""The notebook's pages, as they ship."""

from functools import cache
from typing import NamedTuple

from catchline.models.writer.corpus import ASSETS


class Page(NamedTuple):
    names: tuple[str, ...]
    ideas: dict[str, float]
    """Each with its mark."""

    @property
    def title(self) -> str:
        """No two pages have the same."""
        return " | ".join(self.names[:2])


@cache
def pages() -> tuple[Page, ...]:
    found = []
    for path in sorted((ASSETS / "ideas").glob("*.txt")):
        for block in f"\n{path.read_text(encoding='utf-8')}".split("\n#")[1:]:
            heading, *rows = filter(None, map(str.strip, block.splitlines()))
            ideas = {text: float(mark) for mark, text in (row.split(" ", 1) for row in rows)}
            found.append(Page(tuple(name.strip() for name in heading.split("|")), ideas))
    return tuple(found)
