"""A trained scorer: saved as a folder, and applied to texts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_file, save_file
from torch import Tensor

from biasnews.data.outlets import Anonymiser
from biasnews.files import read_json, write_json
from biasnews.metrics.intervals import Floats
from biasnews.models.bias_network import BiasNetwork
from biasnews.models.compute import Compute
from biasnews.models.encoding import Windowing, score_in_batches
from biasnews.models.frozen import freeze_layers
from biasnews.models.loading import assign_weights
from biasnews.models.scorer_card import ScorerCard
from biasnews.models.words import WordModel

_HEAD, _WORDS, _REMOVED = "head.safetensors", "words.json", "removed.json"


def export_scorer(
    card: ScorerCard,
    weights: Mapping[str, Tensor],
    words: WordModel,
    anonymise: Anonymiser,
    compute: Compute,
    folder: Path,
) -> None:
    model = BiasNetwork(card.base_model, compute)
    assign_weights(model, weights)
    model.network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    save_file(model.head.state_dict(), folder / _HEAD)
    words.write(folder / _WORDS)
    write_json(
        folder / _REMOVED, {"names": sorted(anonymise.names), "boilerplate": sorted(anonymise.boilerplate)}
    )
    card.write(folder)


def scorers_anonymiser(folder: Path) -> Anonymiser:
    return Anonymiser(**read_json(folder / _REMOVED))


class BiasScorer:
    """Texts in, scores from -42 to +42 out."""

    def __init__(self, folder: Path, compute: Compute) -> None:
        self.card, self.compute = ScorerCard.read(folder), compute
        self.anonymise, self.words = scorers_anonymiser(folder), WordModel.read(folder / _WORDS)
        self.model = BiasNetwork(str(folder), compute)
        self.windowing = Windowing(self.model.tokenizer, self.card.window_tokens, self.card.cloze)
        self.model.head.load_state_dict(load_file(folder / _HEAD))
        freeze_layers(self.model.network, compute)
        self.model.to(compute.device).eval()

    def __call__(self, texts: Sequence[str]) -> Floats:
        return self.card.blend(self.parts(texts))

    def parts(self, texts: Sequence[str]) -> Floats:
        """What `Blend` takes. The network's outputs are means over a text's windows."""
        texts = [self.anonymise(text) for text in texts]
        windows = [
            self.windowing.cover(tokens, self.card.max_windows) for tokens in self.windowing.encode(texts)
        ]
        outputs = score_in_batches(self.model.predict, [w for own in windows for w in own], self.compute)
        means = [own.mean(axis=0) for own in np.split(outputs, np.cumsum(list(map(len, windows)))[:-1])]
        return np.column_stack([means, self.words(texts)])
