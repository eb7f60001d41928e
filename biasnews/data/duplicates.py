"""Near-duplicates, by MinHash over five-word shingles.

Fingerprints are stored with each scorer, so their recipe is part of its format.
"""

import string
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from biasnews.progress import counted

SHINGLE_WORDS = 5
HASHES = 128
SIMILARITY = 0.35
"""The share of shingles in common that makes a duplicate. A wire story cut to half its length has 0.5."""

_NOT_WORDS = string.punctuation.encode() + "“”‘’–—".encode()
_MULTIPLIERS = np.array([zlib.crc32(str(3**number).encode()) | 1 for number in range(HASHES)], np.uint32)
_BLOCK = 8192  # Shingles or pairs at once, which bounds the memory.
_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(texts: Sequence[str]) -> NDArray[np.uint32]:
    """[texts, HASHES]. Two rows agree in about the share of shingles that their texts have in common."""
    prints = [fingerprint(text) for text in counted("fingerprint", texts, len(texts))]
    return np.array(prints).reshape(-1, HASHES)


def fingerprint(text: str) -> NDArray[np.uint32]:
    shingles = _shingles(text)
    blocks = (shingles[start : start + _BLOCK] for start in range(0, len(shingles), _BLOCK))
    return np.min([np.multiply.outer(_MULTIPLIERS, block).min(axis=1) for block in blocks], axis=0)


def _shingles(text: str) -> NDArray[np.uint32]:
    words = text.encode().lower().translate(None, _NOT_WORDS).split() or [text.encode()]
    hashes = np.fromiter(map(zlib.crc32, words), np.uint64, len(words))
    width = min(SHINGLE_WORDS, len(words))
    shingles = np.zeros(len(words) - width + 1, np.uint64)
    for offset in range(width):
        shingles = (shingles ^ hashes[offset : offset + len(shingles)]) * _MIX
    return (shingles >> np.uint64(32)).astype(np.uint32)


def clusters(prints: NDArray[np.uint32]) -> NDArray[np.int64]:
    """A cluster number for each row; chains of near-duplicates share one."""
    numbers = np.arange(len(prints))
    # Only rows that agree in a band of two hashes are compared, which keeps the work near linear.
    for band in map(np.array, np.ascontiguousarray(prints).view(np.uint64).T):
        order = np.argsort(band, kind="stable")
        neighbours = np.stack([order[:-1], order[1:]])
        pairs = neighbours[
            :, (band[order[:-1]] == band[order[1:]]) & (numbers[order[:-1]] != numbers[order[1:]])
        ]
        blocks = np.array_split(pairs, pairs.shape[1] // _BLOCK + 1, axis=1)
        alike = np.concatenate([(prints[a] == prints[b]).mean(axis=1) >= SIMILARITY for a, b in blocks])
        if alike.any():
            links = coo_array(
                (np.ones(alike.sum(), bool), numbers[pairs[:, alike]]), shape=(len(prints),) * 2
            )
            numbers = connected_components(links, directed=False)[1][numbers]
    return numbers


def resembles(prints: NDArray[np.uint32], known: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """For each row of `prints`, whether it shares a cluster with a known text."""
    numbers = clusters(np.concatenate([prints, known]))
    return np.isin(numbers[: len(prints)], numbers[len(prints) :])
