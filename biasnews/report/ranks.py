"""A page in the style of GLTR: each token coloured by how high a language model ranks it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from biasnews.data.tables import Row
from biasnews.detectors.zero_shot import RANK_EDGES
from biasnews.metrics.intervals import Floats
from biasnews.models.token_statistics import TokenReader
from biasnews.progress import progress_bar
from biasnews.report.html import write_page

_BANDS = ("top 10", "top 100", "top 1,000", "beyond")


def write_rank_page(path: Path, reader: TokenReader, entries: Sequence[Row], total: int) -> None:
    """Each entry has a `row` number, a `text` and a `score`, and may have a `verdict`."""
    shown = []
    with progress_bar("page", len(entries), "text") as bar:
        for entry in entries:
            ranks = reader([entry["text"]])[0].rank
            shares = np.bincount(np.digitize(ranks, RANK_EDGES), minlength=len(_BANDS)) / len(ranks)
            pieces = list(_pieces(entry["text"], reader.model.format.tokenizer, ranks))
            shown.append({**entry, "pieces": pieces, "shares": shares})
            bar.update()
    write_page(path, "ranks.html", entries=shown, total=total, bands=_BANDS, model=reader.name)


def _pieces(text: str, tokenizer: Any, ranks: Floats) -> Iterator[tuple[str, int, int]]:
    """(text, band, rank from 1). A character that takes several tokens is shown with the first."""
    offsets = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    start = 0
    for (_, end), rank in zip(offsets, ranks, strict=True):
        if end > start:
            yield text[start:end], int(np.digitize(rank, RANK_EDGES)), int(rank) + 1
            start = end
