from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from support import BF16, FP32, plain_model, save_tiny
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from biasnews.config import Decoding
from biasnews.models.decoders import GraphDecoder, PagedDecoder
from biasnews.models.decoding import Prompt, continue_prompts
from biasnews.models.language import LanguageModel
from biasnews.models.sampling import next_tokens, sample_random

GPU = torch.device("cuda:0")
GREEDY = Decoding(top_p=1, top_k=None, temperature=0)
NUCLEUS = Decoding(top_p=0.95, top_k=None, temperature=1)
RAGGED = [[0, 30, 31], [0, *range(40, 60)], [0], [0, *range(100, 109)]]


def counts(logits, decoding, draws):
    tokens = next_tokens(logits.expand(draws, -1), decoding, [np.random.default_rng(0)] * draws)
    return np.bincount(tokens.cpu(), minlength=logits.shape[-1])


def prompts(token_lists, seed=0):
    return [Prompt(tokens, sample_random(seed, str(tokens))) for tokens in token_lists]


@pytest.mark.parametrize(
    ("top_p", "top_k", "temperature"),
    [(0.95, None, 1), (0.3, None, 1), (0.8, 12, 0.7), (1, 5, 1), (1, None, 2)],
)
def test_the_distribution_is_that_of_transformers(fp32, top_p, top_k, temperature):
    logits = torch.randn(1, 60, generator=torch.Generator().manual_seed(0))
    warped = TemperatureLogitsWarper(float(temperature))(None, logits)
    warped = TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k or 60)(None, warped))
    expected = warped[0].double().softmax(-1).numpy()
    found = counts(
        logits.to(fp32.device), Decoding(top_p=top_p, top_k=top_k, temperature=temperature), 30_000
    )
    assert ((found > 0) == (expected > 0)).all()
    assert chisquare(found[expected > 0], 30_000 * expected[expected > 0]).pvalue > 0.001


def test_there_is_no_hidden_top_k_and_ties_do_not_widen_the_nucleus():
    assert (counts(torch.zeros(1, 128), NUCLEUS, 5000) > 0).sum() == 122  # 0.95 of 128 is 121.6


def test_greedy_output_in_a_ragged_batch_is_that_of_each_prompt_alone(any_family, fp32):
    model, plain = LanguageModel(any_family, 64, fp32).frozen(), plain_model(any_family)
    expected = [
        plain.generate(
            torch.tensor([tokens]),
            do_sample=False,
            min_new_tokens=12,
            max_new_tokens=12,
            attention_mask=torch.ones(1, len(tokens)),
        )[0, len(tokens) :].tolist()
        for tokens in RAGGED
    ]
    assert continue_prompts(model, prompts(RAGGED), GREEDY, 12, 12) == expected


def test_a_sample_follows_its_seed_and_not_its_batch_while_rows_end_at_different_times(any_family, fp32):
    model, end = LanguageModel(any_family, 64, fp32).frozen(), torch.tensor([0], device=fp32.device)
    model.head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, end, 4.5))
    together = continue_prompts(model, prompts(RAGGED), NUCLEUS, 2, 60)
    assert together == [continue_prompts(model, prompts([tokens]), NUCLEUS, 2, 60)[0] for tokens in RAGGED]
    assert len(set(map(len, together))) > 2
    assert together != continue_prompts(model, prompts(RAGGED, seed=1), NUCLEUS, 2, 60)


class Recording(TorchDispatchMode):
    """Replays a step's kernels on the same tensors without its Python, as a CUDA graph does."""

    def __init__(self, step):
        super().__init__()
        self.calls = []
        with self:
            self.output = step()

    def __torch_dispatch__(self, kernel, types, arguments=(), options=None):
        # A graph can hold no read by the host, and no tensor made from its numbers.
        assert not any(name in str(kernel) for name in ("item", "_local_scalar", "nonzero", "lift_fresh"))
        self.calls.append((kernel, arguments, options or {}, result := kernel(*arguments, **options or {})))
        return result

    def __call__(self):
        for kernel, arguments, options, result in self.calls:
            fresh = kernel(*arguments, **options)
            if isinstance(result, torch.Tensor) and fresh.data_ptr() != result.data_ptr():
                result.copy_(fresh)
        return self.output


class RecordedDecoder(GraphDecoder):
    def _recorded(self, step):
        return Recording(step)


@pytest.mark.parametrize("family", ["gpt2", "gpt_neox", "llama"])
@pytest.mark.parametrize(
    ("kind", "compute", "error"),
    [
        (PagedDecoder, FP32, 1e-4),
        (PagedDecoder, BF16, 0.1),
        (RecordedDecoder, FP32, 1e-4),
        pytest.param(GraphDecoder, replace(FP32, device=GPU), 1e-4, marks=pytest.mark.gpu),
        pytest.param(GraphDecoder, replace(BF16, device=GPU), 0.1, marks=pytest.mark.gpu),
    ],
)
@torch.inference_mode()
def test_each_decoder_gives_the_plain_logits_across_pages_while_rows_end(
    tmp_path, family, kind, compute, error
):
    shared_keys = {"num_key_value_heads": 2} if family == "llama" else {}
    folder = save_tiny(tmp_path, family, max_position_embeddings=140, initializer_range=0.1, **shared_keys)
    decoder, plain = kind(LanguageModel(folder, 140, compute).frozen(), 140), plain_model(folder)
    random = np.random.default_rng(0)
    sequences = [random.integers(300, size=size).tolist() for size in (126, 1, 62, 20)]
    logits = decoder.start(sequences)
    for rows in ([0, 1, 2, 3], [0, 1, 2, 3], [0, 3, 2], [0, 1, 2], [2, 1], [0, 1]):
        tokens = torch.tensor(random.integers(300, size=len(rows)))
        sequences = [[*sequences[row], token] for row, token in zip(rows, tokens.tolist(), strict=True)]
        logits = decoder.step(rows, tokens.to(compute.device)).cpu()
        expected = torch.stack([plain(torch.tensor([sequence])).logits[0, -1] for sequence in sequences])
        torch.testing.assert_close(logits.log_softmax(-1), expected.log_softmax(-1), atol=error, rtol=0)


def test_the_end_token_is_held_back_and_then_ends_the_sample(tiny_gpt2):
    model = LanguageModel(tiny_gpt2, 64, FP32).frozen()
    model.head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, torch.tensor([0]), 99))
    samples = continue_prompts(model, prompts(RAGGED), NUCLEUS, 5, 30)
    assert [len(sample) for sample in samples] == [5] * 4
    assert model.format.end not in np.ravel(samples)


def test_a_sample_stops_where_the_context_is_full(tiny_gpt2):
    samples = continue_prompts(LanguageModel(tiny_gpt2, 32, FP32).frozen(), prompts(RAGGED), NUCLEUS, 99, 99)
    assert [len(prompt) + len(sample) for prompt, sample in zip(RAGGED, samples, strict=True)] == [33] * 4
