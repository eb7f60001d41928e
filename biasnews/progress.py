"""Progress and notes. Both go to standard error, since standard output carries results."""

import os
import sys
from collections.abc import Iterable, Iterator

from tqdm import tqdm


def _speaks() -> bool:
    return os.environ.get("RANK", "0") == "0"


def note(message: str) -> None:
    if _speaks():
        # A bar redraws itself. tqdm.write would also draw, and leave, one that is not yet due to show.
        print(("\r\033[K" if sys.stderr.isatty() else "") + message, file=sys.stderr, flush=True)


def counted[T](label: str, articles: Iterable[T], total: int | None = None) -> Iterator[T]:
    with progress_bar(label, total, "article") as bar:
        for article in articles:
            yield article
            bar.update()


def progress_bar(label: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar with the time remaining. It shows only for slow work, and redraws rarely in a log file."""
    interval = 0.5 if sys.stderr.isatty() else 30
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        unit=unit,
        delay=2 * interval,
        mininterval=interval,
        maxinterval=60,
        smoothing=0.1,
        dynamic_ncols=True,
        disable=not _speaks(),
    )
