"""What the cache holds, and what can go."""

from dataclasses import dataclass
from pathlib import Path

from biasnews.errors import UserError
from biasnews.runtime.store import MANIFEST, Store, read_manifest


@dataclass(frozen=True)
class CacheEntry:
    folder: Path
    kind: str
    size: int
    """Bytes that removing it would free. Weights that a run shares are not counted."""
    runs: int


def cache_entries(store: Store) -> list[CacheEntry]:
    if not store.cache.is_dir():
        raise UserError(f"{store.root}: has no cache; give the output_dir of your runs")
    results = [path.parent for home in (store.runs, store.benches) for path in home.glob(f"*/{MANIFEST}")]
    used = [name for result in results for name in read_manifest(result)["rests_on"]]
    kinds = {
        path.parent: read_manifest(path.parent)["kind"] for path in sorted(store.cache.glob(f"*/{MANIFEST}"))
    }
    kinds.update(dict.fromkeys(sorted(store.unfinished.glob("*")), "unfinished"))
    return [
        CacheEntry(folder, kind, _size(folder), used.count(folder.name)) for folder, kind in kinds.items()
    ]


def _size(folder: Path) -> int:
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum(status.st_size for status in files if status.st_nlink == 1)


def prunable(entries: list[CacheEntry], used_too: bool, scorers_too: bool) -> list[CacheEntry]:
    """A scorer is a product in itself and no run holds a copy, so it goes only when named."""
    return [
        entry for entry in entries if (used_too or not entry.runs) and (scorers_too or entry.kind != "scorer")
    ]
