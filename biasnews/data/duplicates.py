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

from biasnews.progress import progress_bar

SHINGLE_WORDS = 5
HASHES = 128
SIMILARITY = 0.35
"""The share of shingles in common that makes a duplicate. A wire story cut to half its length has 0.5."""

_NOT_WORDS = string.punctuation.encode() + "“”‘’–—".encode()
_MULTIPLIERS = np.array([zlib.crc32(str(3**number).encode()) | 1 for number in range(HASHES)], np.uint32)
_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(texts: Sequence[str]) -> NDArray[np.uint32]:
    """[texts, HASHES]. Two rows agree in about the share of shingles that their texts have in common."""
    result = np.empty((len(texts), HASHES), np.uint32)
    with progress_bar("fingerprint", len(texts), "article") as bar:
        for index, text in enumerate(texts):
            result[index] = np.multiply.outer(_shingles(text), _MULTIPLIERS).min(axis=0)
            bar.update()
    return result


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
    pairs = [np.empty((2, 0), np.int64)]
    # Only rows that agree in a band of two hashes are compared, which keeps the work near linear.
    for band in np.ascontiguousarray(prints).view(np.uint64).T:
        order = np.argsort(band, kind="stable")
        neighbours = np.stack([order[:-1], order[1:]])
        candidates = neighbours[:, band[neighbours[0]] == band[neighbours[1]]]
        agreement = (prints[candidates[0]] == prints[candidates[1]]).mean(axis=1)
        pairs.append(candidates[:, agreement >= SIMILARITY])
    first, second = np.concatenate(pairs, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(prints), len(prints)))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def resembles(prints: NDArray[np.uint32], known: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """For each row of `prints`, whether it shares a cluster with a known text."""
    numbers = clusters(np.concatenate([prints, known]))
    return np.isin(numbers[: len(prints)], numbers[len(prints) :])
