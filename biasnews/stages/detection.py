"""What a run and the bench share: scoring pairs with a panel, and saving what was fitted."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from biasnews.config import Config
from biasnews.detectors.fitting import Head
from biasnews.detectors.panel import Outputs, Panel
from biasnews.detectors.saved import DetectorCard, can_save
from biasnews.files import digest
from biasnews.runtime.shards import Shards

_SHARD = 128


def panel_outputs(panel: Panel, pairs: Sequence[Sequence[str]], shards: Shards) -> Outputs:
    """For each pair, the human text's outputs and then the machine text's. No text is read twice."""
    texts = sorted({text for pair in pairs for text in pair}, key=lambda text: (len(text), text))
    groups = [texts[start : start + _SHARD] for start in range(0, len(texts), _SHARD)]
    # Like lengths waste no padding, and in a mixed order the time remaining can be told from the start.
    texts = [
        text
        for group in sorted(groups, key=lambda group: (len(group) < _SHARD, digest(group)))
        for text in group
    ]
    outputs = dict(
        zip(texts, shards.map("detect", {digest(t): t for t in texts}, panel, _SHARD), strict=True)
    )
    return [outputs[text] for pair in pairs for text in pair]


def save_detector(
    config: Config,
    name: str,
    lineup: Sequence[str],
    head: Head | None,
    learnt: Mapping[str, Path],
    folder: Path,
) -> None:
    """Save it as `detectors/<name>`, if something was fitted and it holds no code of the user's."""
    specs = {member: config.detectors[member] for member in lineup}
    if (head is not None or name in learnt) and can_save(specs):
        DetectorCard(members=specs, head=head).save(folder / "detectors" / name, learnt)
