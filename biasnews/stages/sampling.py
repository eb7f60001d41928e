"""Write from many cues, shared among ranks and resumable."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from biasnews.data.prompts import Cue
from biasnews.models.writing import Draft, Writer
from biasnews.runtime.shards import Shards


def write_drafts(
    label: str, writer: Writer, cues: Sequence[Cue], shards: Shards
) -> tuple[list[Draft], float]:
    """A draft per cue, and new tokens per second."""

    def write_shard(shard: list[Cue]) -> list[dict[str, Any]]:
        started = time.perf_counter()
        drafts = writer(shard)
        seconds = (time.perf_counter() - started) / len(shard)
        return [{"draft": asdict(draft), "seconds": seconds, "rank": shards.world.rank} for draft in drafts]

    # Prompts of like length share a batch, so that little attention is spent on empty cache.
    ordered = {cue.id: cue for cue in sorted(cues, key=lambda cue: len(cue.prompt_tokens))}
    results = shards.map(label, ordered, write_shard, writer.model.compute.sample_batch)
    drafts = {name: Draft(**result["draft"]) for name, result in zip(ordered, results, strict=True)}
    busy: Counter[int] = Counter()
    for result in results:
        busy[result["rank"]] += result["seconds"]
    tokens = sum(len(draft.tokens) for draft in drafts.values())
    return [drafts[cue.id] for cue in cues], tokens / max(busy.values(), default=1)
