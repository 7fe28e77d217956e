"""The shipped captions, one TOML file a category, and the vectors of their scenes' descriptions."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from catchline.engine.errors import Unavailable
from catchline.engine.jobs import Value
from catchline.engine.memes.jobs import CATEGORIES, IMAGE_MODEL, MAX_CAPTION_CHARS, Caption, Category
from catchline.engine.request import clean
from catchline.models.memes.vectors import Vectors
from catchline.models.vector_cache import Embed, cached_vectors, save_vectors

FOLDER = Path(__file__).parent / "assets" / "bank"
SHIPPED_VECTORS = FOLDER / "vectors.safetensors"

_Text = Annotated[str, Field(pattern=r"\S", max_length=MAX_CAPTION_CHARS)]


@dataclass(frozen=True)
class BankScene:
    description: str
    category: Category
    general: bool
    """Its captions suit any picture in the category."""
    captions: tuple[Caption, ...]


class _Entry(Value):
    description: _Text
    general: bool = False
    captions: tuple[_Text, ...] = Field(min_length=1)


class _File(Value):
    scene: tuple[_Entry, ...] = ()


def read_bank(folder: Path = FOLDER) -> list[BankScene]:
    scenes = []
    for category in CATEGORIES:
        path = folder / f"{category}.toml"
        try:
            entries = _File.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).scene
        except ValidationError as error:
            problem = error.errors()[0]
            place = " ".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
            raise Unavailable(f"The caption file {path} needs correcting at {place}: {problem['msg']}.") from error
        except (OSError, ValueError) as error:
            raise Unavailable(f"The caption file {path} cannot be read: {error}.") from error
        for entry in entries:
            captions = tuple(Caption(text=clean(text), category=category) for text in entry.captions)
            scenes.append(BankScene(entry.description, category, entry.general, captions))
    return scenes


def description_vectors(descriptions: Sequence[str], embed: Embed, cache: Path, model: str = IMAGE_MODEL) -> Vectors:
    return cached_vectors(descriptions, model, embed, cache, SHIPPED_VECTORS)


def ship_vectors(embed: Embed, cache: Path) -> int:
    """Rewrites the shipped vectors to match the bank, and returns how many there are."""
    descriptions = sorted({scene.description for scene in read_bank()})
    save_vectors(SHIPPED_VECTORS, descriptions, IMAGE_MODEL, description_vectors(descriptions, embed, cache))
    return len(descriptions)
