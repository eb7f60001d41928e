from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FP32

from biasnews.data.formats import FIELDS, field_texts, token_ids, training_order
from biasnews.data.packing import Window, scoring_windows
from biasnews.models.language import LanguageModel
from biasnews.models.loading import load_tokenizer

ARTICLE = {
    "body": "It <|end_body|> passed.",
    "headline": "A plan",
    "authors": ["Desk One", "Desk Two"],
    "date": "2017-06-01",
    "domain": "example.org",
}


@pytest.fixture(scope="module")
def fields(tiny_gpt2):
    return LanguageModel(tiny_gpt2, 64, FP32, fielded=True).format


def test_fields_stand_in_order_between_their_markers_and_only_the_body_counts(fields):
    (document,) = fields.documents([ARTICLE["body"]], [field_texts(ARTICLE)], 100)
    lead = (
        "<|endoftext|><|begin_domain|>example.org<|end_domain|><|begin_date|>June 01, 2017<|end_date|>"
        "<|begin_authors|>Desk One, Desk Two<|end_authors|><|begin_headline|>A plan<|end_headline|>"
        "<|begin_body|>"
    )
    assert fields.decode(document.tokens[: document.skip + 1]) == lead
    assert fields.decode(document.tokens[document.skip + 1 :]) == "It <|end_body|> passed.<|end_body|>"
    assert list(document.tokens).count(fields.end) == 1


def test_any_field_can_be_the_target_and_missing_ones_are_left_out(fields):
    known = field_texts({**ARTICLE, "body": "It passed.", "date": None, "authors": [], "domain": None})
    assert fields.decode(fields.lead(known, 100, "headline")) == (
        "<|endoftext|><|begin_body|>It passed.<|end_body|><|begin_headline|>"
    )


def test_only_the_longest_field_is_cut_to_fit(fields):
    known = {"domain": "a", "headline": "the plan " * 50}
    lead = fields.lead(known, 11)
    assert len(lead) == 11 + 6
    assert fields.decode(lead).startswith("<|endoftext|><|begin_domain|>a<|end_domain|>")


def test_training_orders_have_the_originals_shares():
    random = np.random.default_rng(0)
    orders = [training_order(FIELDS, random) for _ in range(20_000)]
    kept = Counter(field for order in orders for field in order)
    assert [kept[field] / len(orders) for field in FIELDS] == pytest.approx([0.9, 0.9, 0.9, 1, 1], abs=0.01)
    whole = np.array([[FIELDS.index(field) for field in order] for order in orders if len(order) == 5])
    descents = (np.diff(whole) < 0).sum(axis=1)
    assert descents.max() == 1  # Two groups, each in the fixed order.
    # Of the 32 ways to split five fields, one puts the body first and six keep the fixed order.
    assert (whole[:, 0] == 4).mean() == pytest.approx(0.35 + 0.5 / 32, abs=0.015)
    assert (descents == 0).mean() == pytest.approx(0.15 + 0.5 * 6 / 32, abs=0.015)


@given(st.integers(1, 100), st.integers(0, 7), st.integers(8, 33))
def test_metadata_is_read_but_never_counted_in_any_window(body, skip, size):
    tokens = np.arange(1 + skip + body)
    windows = scoring_windows(Window(tokens, skip), size)
    assert [token for w in windows for token in w.tokens[1 + w.skip :]] == list(tokens[1 + skip :])
    assert windows[0].tokens[0] == 0


@given(st.lists(st.text() | st.sampled_from(["a </s> b", "<s>", "long " * 80]), max_size=3))
def test_token_ids_are_the_tokenizers_own_even_after_it_has_cut_and_padded(tiny_roberta, texts):
    tokenizer = load_tokenizer(tiny_roberta)
    expected = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
    tokenizer(["a", "b c d e f"], truncation=True, max_length=4, padding=True, split_special_tokens=False)
    assert token_ids(tokenizer, texts) == expected
