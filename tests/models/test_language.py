"""The fast paths against stock transformers."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import FP32, made_up_body, plain_model, save_tiny, tiny_tokenizer

from biasnews.data.formats import MARKERS
from biasnews.data.packing import training_windows
from biasnews.errors import UserError
from biasnews.models import loss
from biasnews.models.causal import causal_attention
from biasnews.models.encoding import Windowing
from biasnews.models.language import LanguageModel
from biasnews.models.loading import add_markers, load_causal_model, load_tokenizer

BODIES = [made_up_body(0, sentences=4)[:90], "Short.", made_up_body(1, sentences=14)]


def log_probs(network, tokens):
    return network(torch.tensor(np.array([tokens]), dtype=torch.long)).logits[0].log_softmax(-1)


def plain_loss(network, tokens):
    return -log_probs(network, tokens[:-1])[range(len(tokens) - 1), tokens[1:].tolist()].sum()


def test_loss_and_gradients_match_articles_run_alone(any_family, fp32, monkeypatch):
    monkeypatch.setattr(loss, "CHUNK_TOKENS", 32)
    model, plain = LanguageModel(any_family, 64, fp32).to(fp32.device).eval(), plain_model(any_family)
    windows = [w for whole in model.documents(BODIES) for w in training_windows(whole.tokens, 64)]
    ours, theirs = model(windows).cpu(), sum(plain_loss(plain, window.tokens) for window in windows)
    (ours / 7).backward()
    (theirs / 7).backward()
    model.cpu()
    torch.testing.assert_close(ours, theirs)
    for name, weight in plain.named_parameters():
        torch.testing.assert_close(model.network.get_parameter(name).grad, weight.grad, atol=2e-4, rtol=1e-3)


def test_bf16_loss_and_gradients_stay_near_the_plain_ones(any_family, bf16):
    model, plain = LanguageModel(any_family, 64, bf16).to(bf16.device).eval(), plain_model(any_family)
    windows = [w for whole in model.documents(BODIES) for w in training_windows(whole.tokens, 64)]
    ours, theirs = model(windows), sum(plain_loss(plain, window.tokens) for window in windows)
    (ours + theirs).backward()
    assert ours.item() == pytest.approx(theirs.item(), rel=2e-3)
    found, expected = (
        torch.cat([w.grad.flatten().cpu() for w in net.parameters()]) for net in (model.network, plain)
    )
    assert (found - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize(("tokens", "key_heads"), [(1, 4), (128, 4), (129, 2), (300, 1)])
def test_attention_in_blocks_is_the_formula_even_with_keys_far_from_zero(tokens, key_heads):
    torch.manual_seed(tokens)
    shapes = [(1, heads, tokens, 16) for heads in (4, key_heads, key_heads)]
    ours = [(torch.randn(s) + o).bfloat16().requires_grad_() for s, o in zip(shapes, (0, 30, 0), strict=True)]
    query, key, value = exact = [part.detach().double().requires_grad_() for part in ours]
    key, value = (part.repeat_interleave(4 // key_heads, dim=1) for part in (key, value))
    expected = (query @ key.mT / 4 + torch.full((tokens, tokens), -torch.inf).triu(1)).softmax(-1) @ value
    found, upstream = causal_attention(*ours, None, 0.0, key_heads != 4), torch.randn(shapes[0])
    ((found + expected) * upstream).sum().backward()
    for got, wanted in [(found, expected), *((a.grad, b.grad) for a, b in zip(ours, exact, strict=True))]:
        assert (got - wanted).norm() <= 0.02 * wanted.norm() + 1e-9


def test_editing_one_article_leaves_its_neighbour_unchanged(any_family, bf16):
    model = LanguageModel(any_family, 64, bf16).to(bf16.device).eval()
    neighbour = np.arange(20, 30)
    before, after = (model.features([np.full(5, token), neighbour]) for token in (3, 4))
    assert torch.equal(before[5:], after[5:])
    assert not torch.equal(before[:5], after[:5])


@pytest.mark.parametrize("batch_tokens", [1, 4096])
def test_perplexity_matches_a_token_by_token_count_at_any_batch_size(tiny_gpt2, fp32, batch_tokens):
    model, plain = (
        LanguageModel(tiny_gpt2, 16, replace(fp32, batch_tokens=batch_tokens)),
        plain_model(tiny_gpt2),
    )
    expected = []
    for body in BODIES:
        tokens = [0, *model.format.tokenizer.encode(body), 0]
        total = 0.0
        for target in range(1, len(tokens)):
            window_end = min(max(16, math.ceil(target / 8) * 8), len(tokens) - 1)
            total -= log_probs(plain, tokens[max(window_end - 16, 0) : target])[-1, tokens[target]].item()
        expected.append((total, len(tokens) - 1, len(body.encode())))
    np.testing.assert_allclose(model.frozen().likelihoods(BODIES), expected, rtol=1e-5)


def test_an_unlikely_token_does_not_underflow():
    hidden, head = torch.tensor([[300.0]]), torch.tensor([[1.0], [0.0]])
    assert loss.summed_cross_entropy(hidden, head, torch.tensor([1]), torch.float32) == 300


def test_bf16_stays_accurate_when_logits_lie_far_from_zero(tiny_gpt2, bf16):
    def shifted(compute):
        model = LanguageModel(tiny_gpt2, 64, compute)
        head = model.network.lm_head
        head.weight = torch.nn.Parameter(head.weight + 30)  # No probability changes.
        return model.frozen().likelihoods(BODIES)

    np.testing.assert_allclose(shifted(bf16), shifted(FP32), rtol=3e-3)


def test_each_end_token_has_a_label_and_nothing_else_is_added(tiny_gpt2):
    model = LanguageModel(tiny_gpt2, 64, FP32)
    documents = model.format.documents(BODIES)
    _, targets = model._counted([w for whole in documents for w in training_windows(whole.tokens, 64)])
    assert (targets == model.format.end).sum() == len(BODIES)
    assert len(targets) == sum(len(model.format.tokenizer.encode(body)) + 1 for body in BODIES)


def test_control_tokens_typed_in_an_article_stay_text(tiny_gpt2, tiny_roberta):
    typed = "A <|endoftext|> b </s> c <|begin_body|> d <pad>"
    model = LanguageModel(tiny_gpt2, 64, FP32)
    add_markers(model.network, model.format.tokenizer, {"<|begin_body|>": []})
    (tokens,) = model.format.encode([typed])
    assert not {model.format.end, len(model.format.tokenizer) - 1} & set(tokens)
    assert model.format.decode(tokens) == typed
    windowing = Windowing(load_tokenizer(tiny_roberta), 64)
    (tokens,) = windowing.cover(windowing.encode([typed])[0], None)
    assert [token for token in tokens if token < 3] == [0, 2]


def test_added_markers_leave_plain_text_alone_and_survive_export(any_family, tmp_path):
    network, tokenizer = load_causal_model(any_family)
    tokens, tied = np.array(tokenizer.encode(BODIES[0])), network.config.tie_word_embeddings
    before = plain_loss(network, tokens).item()
    add_markers(network, tokenizer, MARKERS)
    assert plain_loss(network, tokens).item() == pytest.approx(before, rel=1e-2)
    assert (network.get_output_embeddings().weight is network.get_input_embeddings().weight) == tied
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    marked = [*tokens, len(tokenizer) - 1]
    assert torch.equal(log_probs(load_causal_model(str(tmp_path))[0], marked), log_probs(network, marked))


def test_a_tokenizer_without_an_end_token_gets_one(tmp_path):
    folder = save_tiny(tmp_path, "gpt2", tokenizer=tiny_tokenizer(encoder=True, eos_token=None))
    model = LanguageModel(folder, 64, FP32)
    (document,) = model.documents(["Short."])
    assert document.tokens[-1] == len(model.format.tokenizer) - 1
    assert model([document]).isfinite()


def test_an_encoder_is_refused_as_a_generator(tiny_roberta):
    with pytest.raises(UserError, match="both directions"):
        LanguageModel(tiny_roberta, 64, FP32)
