"""Vectors of shipped texts, kept in a file so that each is embedded once."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

Embed = Callable[[Sequence[str]], NDArray[np.float32]]


def cached_vectors(
    texts: Sequence[str], model: str, embed: Embed, cache: Path, shipped: Path | None = None
) -> NDArray[np.float32]:
    """A row for each text. Only those that are in neither file are embedded, and they are added to the `cache`."""
    keys = [_key(model, text) for text in texts]
    known = (_read(shipped) if shipped else {}) | _read(cache)
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    if missing:
        known |= dict(zip(missing, embed(list(missing.values())).astype(np.float16), strict=True))
    vectors = np.stack([known[key] for key in keys]).astype(np.float32)
    if missing:
        with contextlib.suppress(OSError):  # A cache that cannot be written costs only time.
            save_vectors(cache, texts, model, vectors)
    return vectors


def save_vectors(path: Path, texts: Sequence[str], model: str, vectors: NDArray[np.float32]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = {_key(model, text): row.astype(np.float16) for text, row in zip(texts, vectors, strict=True)}
    unfinished = path.with_suffix(f".{os.getpid()}")
    unfinished.write_bytes(save(rows))
    unfinished.replace(path)


def _key(model: str, text: str) -> str:
    return hashlib.sha256(f"{model}\n{text}".encode()).hexdigest()[:20]


def _read(path: Path) -> dict[str, NDArray[np.float32]]:
    try:
        return load(path.read_bytes())
    except (OSError, SafetensorError):
        return {}
