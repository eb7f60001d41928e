import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from support import (
    BF16,
    FP32,
    made_up_body,
    made_up_rows,
    results_of,
    run_here,
    save_tiny,
    tiny_tokenizer,
    write_lines,
)

from biasnews.data.cleaning import passage_identity
from biasnews.data.outlets import Anonymiser, outlet_names, outlet_of
from biasnews.data.splits import hashed_place
from biasnews.errors import UserError
from biasnews.files import read_jsonl
from biasnews.metrics.regression import side_auroc
from biasnews.models.bias_network import BiasNetwork, RatedText
from biasnews.models.encoding import Windowing, padded
from biasnews.models.loading import load_tokenizer
from biasnews.models.scorer import BiasScorer
from biasnews.models.scorer_card import Blend, ScorerCard
from biasnews.models.words import WordModel
from biasnews.stages.prepare import Prepared
from biasnews.stages.rated import anchored, article_weights

SENDERS = [
    "(CNN) ",
    "(CNN)",
    "Washington (CNN)",
    "WASHINGTON (CNN) — ",
    "RALEIGH, N.C. (AP) -- ",
    "Fox News ",
    "Fox News - ",
    "FOX NEWS: ",
    "Fox News\n",
    "By Desk Writer, Fox News\n\n",
]


@pytest.fixture(scope="module")
def scorer(reference):
    return BiasScorer(reference.scorer.folder, FP32)


@pytest.mark.parametrize("sender", SENDERS)
def test_a_dateline_or_byline_does_not_move_a_score(scorer, sender):
    body = made_up_body(3)
    for before in ("", "A headline\n\n"):
        assert scorer([before + sender + body]) == scorer([before + body])


def test_names_and_boilerplate_go_and_ordinary_words_stay():
    domains = ["www.dailyplanet.com", "vice.com"] * 5 + ["rand.org"]
    anonymise = Anonymiser(outlet_names(domains, ["the vice chair"]), [passage_identity("Copyright 2001.")])
    text = (
        "A plan - The Daily Planet\n\nThe Vice President told The New York Times that Rand saw a "
        "fox. CNN's poll"
        " agreed. (Reporting by Desk)\n\nCopyright 2019."
    )
    assert anonymise(text) == "A plan The Vice President told that Rand saw a fox. poll agreed."
    assert anonymise("(CNN) Copyright 2020.\nIt passed.") == "It passed."
    assert anonymise("(CNN) It passed.\nFox News said so.", "[x]") == "It passed. [x] said so."
    assert {outlet_of("edition.cnn.com"), outlet_of("news.bbc.co.uk"), outlet_of("Vox")} == {
        "cnn.com",
        "bbc.co.uk",
        "Vox",
    }


@given(st.integers(0, 400), st.integers(8, 64))
def test_windows_hold_every_token_once(tiny_roberta, count, size):
    windowing, tokens = Windowing(load_tokenizer(tiny_roberta), size), list(range(10, 10 + count))
    windows = windowing.cover(tokens, None)
    assert [token for window in windows for token in window[1:-1]] == tokens
    assert all(len(window) <= size and (window[0], window[-1]) == (0, 2) for window in windows)
    assert len(windowing.cover(tokens, 2)) == min(len(windows), 2)
    assert windowing.at(tokens, 1.0)[1:-1] == tokens[-(size - 2) :]


def test_the_end_of_a_long_article_counts(scorer):
    start = made_up_body(1, "left", 12)
    ends = scorer.parts([f"{start} {made_up_body(2, side, 12)}" for side in ("left", "right")])
    assert ends[1, 0] - ends[0, 0] > 0.3


def test_a_class_teaches_the_sign_and_a_rating_the_size_too(tiny_roberta):
    network = BiasNetwork(tiny_roberta, FP32).train()
    network.head.bias.data = torch.tensor([3.0, 0.5])

    def loss(rating, is_class):
        return network([RatedText([0, 5, 2], rating, is_class)]).item()

    assert loss(14, True) == pytest.approx(np.log1p(np.exp(-6)) / 2, abs=1e-6)  # Far right is not too far.
    assert loss(-14, True) == pytest.approx(np.log1p(np.exp(6)) / 2)
    assert loss(0, True) == pytest.approx(2.5)
    assert loss(14, False) == pytest.approx(1.5 + 0.5**2 / 2 / 2)


def test_two_house_styles_read_alike_but_a_reader_sees_them_as_written():
    anonymise = Anonymiser([])
    first = "Mr. Lee (R-Utah) told Sen. Ray—in the U.S. capital—that “5% isn’t much…” https://t.co/a"
    second = 'Lee, R-Utah, told Senator Ray -- in the US capital -- that "5 per cent isn\'t much. . ."'
    plain = 'Lee told Senator Ray - in the US capital - that "5 percent isn\'t much..."'
    assert anonymise(first) == anonymise(second) == plain
    assert anonymise(first, "[x]") == first


def test_the_blank_of_the_cloze_is_read_beside_the_mean_and_text_cannot_spell_it(tmp_path):
    tokenizer = tiny_tokenizer(encoder=True, mask_token="<mask>")
    folder = save_tiny(tmp_path, "roberta", transformers.AutoModel, tokenizer)
    network, plain = BiasNetwork(folder, FP32).eval(), transformers.AutoModel.from_pretrained(folder)
    torch.nn.init.normal_(network.head.weight)
    windowing = Windowing(network.tokenizer, 40, "A _ plan")
    windows = [windowing.at(tokens, 0) for tokens in windowing.encode([made_up_body(1), "a <mask>"])]
    assert len(windows[0]) == 40
    assert tokenizer.decode(windows[1]) == "<s>a <mask>\n\nA<mask> plan</s>"
    for window, output in zip(windows, network.predict(windows), strict=True):
        (blank,) = np.flatnonzero(np.array(window) == tokenizer.mask_token_id)
        states = plain(torch.tensor([window])).last_hidden_state[0]
        torch.testing.assert_close(output, network.head(states.mean(0) + states[blank]), atol=1e-4, rtol=1e-4)
    with pytest.raises(UserError, match="no room"):
        Windowing(network.tokenizer, 8, "A _ plan for roads and schools")


def test_bf16_scores_stay_near_those_in_fp32(scorer, reference):
    texts = [row["text"] for row in made_up_rows(20, 5000)]
    assert abs(BiasScorer(reference.scorer.folder, BF16)(texts) - scorer(texts)).mean() < 0.25


def test_the_encoders_own_attention_matches_transformers_on_each_text_alone(reference):
    folder = str(reference.scorer.folder)
    ours, plain = BiasNetwork(folder, BF16).network.eval(), transformers.AutoModel.from_pretrained(folder)
    rows = [list(range(5, 5 + length)) for length in (3, 30, 11)]
    tokens, mask = padded(rows, ours.config, BF16.device)
    states = ours(tokens, attention_mask=mask).last_hidden_state  # Without autocast, so in fp32.
    for row, own in zip(rows, states, strict=True):
        expected = plain(torch.tensor([row])).last_hidden_state[0]
        torch.testing.assert_close(own[: len(row)], expected, atol=1e-4, rtol=0)


def test_an_outlets_ratings_set_the_size_of_its_class_labels():
    rows = [
        (False, -2, "a"),
        (False, -6, "a"),
        (True, -14, "a"),
        (True, 14, "b"),
        (False, 9, ""),
        (True, 0, ""),
    ]
    taught = anchored(pd.DataFrame(rows, columns=["is_class", "rating", "outlet"]))
    assert taught.rating.tolist() == [-2, -6, (-2 - 6 - 14 - 14) / 4, 14, 9, 0]
    assert taught.is_class.tolist() == [False, False, False, True, False, True]


def test_ratings_get_their_share_and_classes_are_balanced():
    rows = [(False, 5, "a")] * 2 + [(True, -14, "big")] * 4 + [(True, -14, "small"), (True, 14, "c")]
    weights = article_weights(pd.DataFrame(rows, columns=["is_class", "rating", "outlet"]), 0.4)
    assert weights == pytest.approx([0.2, 0.2, 0.05, 0.05, 0.05, 0.05, 0.1, 0.3])


def test_a_stored_word_model_predicts_as_scikit_learn_does(tmp_path):
    texts, ratings = zip(*((row["text"], row["bias"]) for row in made_up_rows(30)), strict=True)
    WordModel.fit(texts, (Ridge(), ratings, None)).write(tmp_path / "words.json")
    words = TfidfVectorizer(
        lowercase=False, token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True, min_df=2
    )
    ridge, new = Ridge().fit(words.fit_transform(texts), ratings), [made_up_body(99), "Unknown."]
    assert WordModel.read(tmp_path / "words.json")(new)[:, 0] == pytest.approx(
        ridge.predict(words.transform(new))
    )


def test_the_blend_finds_the_form_of_the_ratings_and_its_interval_covers_nine_in_ten():
    random = np.random.default_rng(0)

    def draw(count):
        parts = random.normal(size=(count, 4))
        parts[:, 1] = parts[:, 3] = random.uniform(0.2, 2, count)
        return parts, 4 * (parts[:, 0] + parts[:, 2]) * parts[:, 1] - 2 + random.standard_t(3, count)

    card = ScorerCard(base_model="", window_tokens=8, max_windows=None, calibrated=True, constant=0)
    cards, (parts, ratings) = [card.fitted_to(*draw(120)) for _ in range(60)], draw(4000)
    assert cards[0].blend.plain() == pytest.approx(
        Blend(word_share=0.5, intensity_power=1, scale=8, offset=-2).plain(), abs=0.4
    )
    coverages = np.array([np.mean(abs(c.blend(parts) - ratings) <= c.margin) for c in cards])
    assert (coverages >= 0.9).mean() > 0.85
    assert coverages.mean() < 0.96
    assert [card.fitted_to(*draw(count)).margin is None for count in (28, 29)] == [True, False]


def test_the_interval_of_an_auroc_widens_when_outlets_err_together():
    random, outlets = np.random.default_rng(0), np.repeat(np.arange(8), 100)
    sides = np.where(outlets < 4, -1.0, 1.0)
    scores = sides / 2 + random.normal(size=8)[outlets] + random.normal(size=800)
    alone, together = side_auroc(scores, sides), side_auroc(scores, sides, outlets)
    assert alone.value == together.value == pytest.approx(roc_auc_score(sides, scores))
    assert together.high - together.low > 2 * (alone.high - alone.low)


def test_ratings_and_classes_teach_together_and_some_outlets_stay_unseen(tiny, tmp_path, command):
    outlets = [f"outlet{number}.org" for number in range(30)]
    rows = [{**row, "url": f"news.{outlets[n % 30]}"} for n, row in enumerate(made_up_rows(700, 2000))]
    rated = write_lines(tmp_path / "rated.jsonl", rows[:300])
    classed = write_lines(
        tmp_path / "classed.jsonl",
        [
            {"text": r["text"], "url": r["url"], "leaning": "left" if r["bias"] < 0 else "right"}
            for r in rows[300:]
        ],
    )
    data = [f"data.path={classed}", f"scorer.data.path=[{rated},{classed}]", f"output_dir={tmp_path}"]
    plan = run_here(
        "label",
        *tiny,
        *data,
        "scorer.max_articles=null",
        "scorer.epochs=2",
        "scorer.unseen_share=0.2",
        "scorer.data.validation_share=0.3",
    )

    tested, metrics = (
        pd.DataFrame(read_jsonl(plan.scorer.folder / "tested.jsonl")),
        results_of(plan.scorer.folder),
    )
    unseen = {outlet for outlet in outlets if hashed_place(outlet, "unseen outlets") < 0.2}
    assert set(tested[tested.split == "unseen"].outlet) == unseen
    taught, studied = Prepared(plan.rated).index("scorer"), Prepared(plan.corpus).index("study")
    assert set(taught.id).isdisjoint(studied.id)
    assert (
        len(np.load(plan.scorer.folder / "fingerprints.npy"))
        == len(taught) - (tested.split != "validation").sum()
    )
    test = tested[(tested.split == "test") & ~tested.is_class]
    assert metrics["scorer/mae"] == pytest.approx((test.predicted - test.rating).abs().mean())
    assert metrics["scorer/mae"] < metrics["scorer/mae_constant"] / 2
    assert min(metrics["scorer/unseen_auroc"], metrics["scorer/unseen_auroc_tfidf"]) > 0.95

    fresh = write_lines(tmp_path / "fresh.jsonl", made_up_rows(300, 9000))
    command("score", fresh, "--scorer", plan.scorer.folder, "-o", "scored.jsonl")
    scored = pd.DataFrame(read_jsonl(tmp_path / "scored.jsonl"))
    assert 0.88 < scored.bias.between(scored.predicted_bias_low, scored.predicted_bias_high).mean() < 1
    shown = command("analyse", "scorer", fresh, rated, "--scorer", plan.scorer.folder, "-o", "quality")
    left_over = 600 - len(set(taught.id[taught.bias.notna()]) - set(tested.id[tested.split != "validation"]))
    assert f"{left_over} given" in shown
    assert (tmp_path / "quality" / "scorer_calibration.pdf").is_file()
