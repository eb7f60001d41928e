"""Work over many items that is shared among ranks and carries on after a crash."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasnews.files import digest, read_json, write_json
from biasnews.progress import progress_bar
from biasnews.runtime.hardware import release_freed_memory
from biasnews.runtime.store import RESUME
from biasnews.runtime.world import World

_SCORING_SHARD = 64


@dataclass(frozen=True)
class Shards:
    world: World
    stage_folder: Path

    def map[Item](
        self, label: str, items: Mapping[str, Item], work: Callable[[list[Item]], Sequence[Any]], size: int
    ) -> list[Any]:
        """`work`'s JSON result for each item, in order, on every rank.

        Shards are cut before they are dealt, so an item has the same batch-mates, and so the same rounding,
        on any number of devices and after any restart.
        """
        folder = self.stage_folder / RESUME / digest(label)
        keys = list(items)
        finished = self.world.on_leader(lambda: _read(folder))
        shards = [keys[start : start + size] for start in range(0, len(keys), size)]
        pending = [shard for shard in shards if not finished.keys() >= set(shard)]

        results = {}
        with progress_bar(label, len(keys), "text", done=len(keys) - sum(map(len, pending))) as bar:
            for start in range(0, len(pending), self.world.size):
                turn = pending[start : start + self.world.size]
                if self.world.rank < len(turn):
                    shard = turn[self.world.rank]
                    answers = dict(zip(shard, work([items[key] for key in shard]), strict=True))
                    write_json(folder / f"{digest(shard)}.json", answers)
                    results.update(answers)
                    release_freed_memory()
                bar.update(sum(map(len, turn)))
        for answers in self.world.gather(results):
            finished.update(answers)
        return [finished[key] for key in keys]

    def scores[Item](
        self, label: str, texts: Sequence[Item], score: Callable[[list[Item]], Any]
    ) -> list[Any]:
        """`map`, for work that gives an array and texts that come in the same order after a restart."""
        numbered = {str(number): text for number, text in enumerate(texts)}
        return self.map(label, numbered, lambda shard: score(shard).tolist(), _SCORING_SHARD)


def _read(folder: Path) -> dict[str, Any]:
    return {key: value for path in sorted(folder.glob("*.json")) for key, value in read_json(path).items()}
