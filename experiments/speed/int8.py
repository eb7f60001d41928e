"""Would int8 do for the scorer? `python int8.py SCORER ARTICLES` gives its speed and how far scores move.

Weights have a scale per output and activations one per token. Outliers are first moved from the activations
into the weights, as in SmoothQuant (Xiao et al. 2023).
"""

import sys
import time
from itertools import islice
from pathlib import Path

import torch
from harness import our_compute
from torch import Tensor, nn

from biasnews.config import Layout
from biasnews.data.reader import read_articles
from biasnews.models.loading import load_encoder
from biasnews.models.scorer import BiasScorer

ARTICLES, CHARACTERS = 32, 1000


class Int8Linear(nn.Module):
    """Sets itself up on its first input."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer, self.packed = layer.requires_grad_(False), None

    def _calibrate(self, inputs: Tensor) -> None:
        mean, weight = inputs.mean(dim=0), self.layer.weight
        smoothing = ((inputs - mean).abs().amax(dim=0).clamp(1e-3) / weight.abs().amax(dim=0)).sqrt()
        self.gain, self.offset = 1 / smoothing, -mean / smoothing
        self.bias, weight = self.layer(mean).bfloat16(), weight * smoothing
        self.steps = weight.abs().amax(dim=1) / 127
        self.packed = torch.ops.onednn.qlinear_prepack(
            (weight / self.steps[:, None]).round().to(torch.int8), None
        )

    def forward(self, inputs: Tensor) -> Tensor:
        if self.packed is None:
            with torch.autocast("cpu", enabled=False):
                self._calibrate(inputs.float().flatten(0, 1))
                return self.layer(inputs.float())
        inputs = torch.addcmul(self.offset, inputs, self.gain)
        step = inputs.abs().amax(dim=-1, keepdim=True) / 127
        codes = torch.addcdiv(torch.tensor(128.5), inputs, step, out=inputs).to(torch.uint8)
        zeros = torch.zeros(len(self.steps), dtype=torch.long)
        products = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 128, self.packed, self.steps, zeros, None, 1.0, 0, torch.bfloat16, "none", [], ""
        )
        return torch.addcmul(self.bias, products, step.bfloat16(), out=products)


def main(folder: str, articles: str) -> None:
    entries = islice(read_articles([articles], Layout()), ARTICLES + 4)
    texts, scorer = (
        [entry.article["body"][:CHARACTERS] for entry in entries],
        BiasScorer(Path(folder), our_compute()),
    )
    quantised = load_encoder(folder)
    quantised.set_attn_implementation("eager")
    for module in list(quantised.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
    scores, seconds = [], []
    for network in (scorer.model.network, quantised):
        scorer.model.network = network
        scorer(texts[:4])
        started = time.perf_counter()
        scores.append(scorer(texts[4:]))
        seconds.append(time.perf_counter() - started)
    moved = abs(scores[1] - scores[0]).mean()
    print(
        f"int8 is {seconds[0] / seconds[1]:.2f} times as fast as bf16, and moves a score by "
        f"{moved:.2f} on average"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
