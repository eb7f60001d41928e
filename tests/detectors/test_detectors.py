import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from support import BF16, FP32, SHARED, made_up_body, needs_shared, plain_model, save_tiny

from biasnews.data.matching import excerpts, matched_pair, normalise
from biasnews.detectors import zero_shot
from biasnews.detectors.classifier import Classifier
from biasnews.detectors.fitting import held_out_scores
from biasnews.detectors.nulls import Formatting, Length
from biasnews.detectors.panel import Panel, joined
from biasnews.errors import UserError
from biasnews.files import read_jsonl
from biasnews.metrics.detection import detection_figures
from biasnews.runtime.hardware import AUTO, make_compute, resolve_hardware

TEXTS = [made_up_body(0)[:120], "Yes.", made_up_body(1)[:60]]


@pytest.fixture(scope="module")
def observer(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("observer"), "gpt2", num_hidden_layers=1, initializer_range=0.2)


def zero_shot_panel(model, observer, compute):
    kinds = {
        "gltr": zero_shot.Gltr,
        "likelihood": zero_shot.Likelihood,
        "logrank": zero_shot.LogRank,
        "lrr": zero_shot.Lrr,
        "entropy": zero_shot.Entropy,
        "fast-detectgpt": zero_shot.FastDetectGpt,
    }
    detectors = {name: kind(model, compute=compute) for name, kind in kinds.items()}
    return Panel({**detectors, "binoculars": zero_shot.Binoculars(model, observer, compute=compute)})


def test_each_zero_shot_score_matches_its_papers_formula(tiny_gpt2, observer):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_gpt2)
    for text, found in zip(TEXTS, zero_shot_panel(tiny_gpt2, observer, FP32)(TEXTS), strict=True):
        tokens = torch.tensor([0, *tokenizer.encode(text)])
        logits, watching = (
            plain_model(m)(tokens[None, :-1]).logits[0].double() for m in (tiny_gpt2, observer)
        )
        model, targets = torch.distributions.Categorical(logits=logits), tokens[1:]
        orders = logits.argsort(descending=True).tolist()
        ranks = np.array([order.index(token) + 1 for order, token in zip(orders, targets, strict=True)])
        likelihood = model.log_prob(targets).mean().item()
        means = (model.probs * model.logits).sum(-1)
        variances = (model.probs * (model.logits - means[:, None]) ** 2).sum(-1)
        cross_entropy = torch.nn.functional.cross_entropy(logits, watching.softmax(-1)).item()
        expected = {
            "gltr": np.histogram(ranks, [1, 11, 101, 1001, 10**6])[0] / len(ranks),
            "likelihood": likelihood,
            "logrank": -np.log(ranks).mean(),
            "lrr": -likelihood / np.log(ranks).mean(),
            "entropy": model.entropy().mean().item(),
            "fast-detectgpt": ((model.log_prob(targets).sum() - means.sum()) / variances.sum().sqrt()).item(),
            "binoculars": -(-likelihood / cross_entropy),
        }
        assert found == {name: pytest.approx(value, rel=1e-3) for name, value in expected.items()}


def test_detectors_that_name_one_model_share_its_pass(tiny_gpt2, observer):
    panel, passes = zero_shot_panel(tiny_gpt2, observer, FP32), []
    (reader,) = {detector.reader for detector in panel.detectors.values()}
    reader.model.network.base_model.register_forward_hook(lambda *call: passes.append(1))
    panel(TEXTS)
    assert len(passes) == 1


def test_a_classifier_gives_the_log_odds_of_the_named_class(tiny_roberta):
    answers = transformers.pipeline("text-classification", tiny_roberta, top_k=None, device="cpu")(TEXTS)
    fake = np.array([next(a["score"] for a in answer if a["label"] == "Fake") for answer in answers])
    for label, sign in (("Fake", 1), ("Real", -1)):
        for compute, tolerance in ((FP32, 1e-5), (BF16, 0.02)):
            scores = Classifier(tiny_roberta, label, compute=compute)(TEXTS)
            np.testing.assert_allclose(scores, sign * np.log(fake / (1 - fake)), atol=tolerance)
    with pytest.raises(UserError, match="'Fake', 'Real'"):
        Classifier(tiny_roberta, "machine", compute=FP32)


def test_typesetting_and_length_give_nothing_away():
    pair = matched_pair("“It’s\u00a0fine,” he\u200b said – and left the room.", '"It\'s fine,"\n\nhe  said -')
    assert pair == ('"It\'s fine," he said',) * 2


def test_excerpts_are_whole_sentences_as_near_in_length_as_can_be():
    human, machine = (
        "One two. Three four.\n\nFive six. Seven eight. Nine.",
        "It is so. We go on. Up now. It ends. No.",
    )
    assert excerpts(human, machine) == (
        "One two. Three four. Five six. Seven eight.",
        "It is so. We go on. Up now.",
    )


@given(st.randoms(use_true_random=False))
def test_no_disguise_changes_what_a_detector_reads(random):
    text = "In Ohio, Pence's aides said no. I expect a BIG scoop!"
    twins = dict(zip("aceopxyisIOPB", "асеорхуіѕІΟΡВ", strict=True)) | {"n": "ｎ", "d": "𝐝"}
    spaces, hidden = (
        [" ", "  ", "\u00a0", "\u2009", "\n\n", "\t"],
        "\u200b\u200d\u2060\ufeff\u00ad\u034f\ufe0f",
    )
    disguised = "".join(
        (random.choice(["", " "]) if letter in ",.!" else "")
        + (random.choice(spaces) if letter == " " else random.choice([letter, twins.get(letter, letter)]))
        + random.choice(["", *hidden])
        for letter in text
    )
    assert normalise(disguised) == text
    assert normalise("A café in São Paulo, 1.5 km") == "A café in São Paulo, 1.5 km"


@pytest.mark.parametrize(
    ("null", "leak"),
    [(Length, lambda text: f"{text} {text}"), (Formatting, lambda text: text.replace(". ", ".\n"))],
)
def test_a_null_detector_catches_a_leak_and_is_at_chance_once_texts_are_matched(null, leak):
    def eer(pairs):
        is_machine = np.tile([False, True], len(pairs))
        features = null(compute=FP32)([text for pair in pairs for text in pair])
        scores = held_out_scores(features, is_machine, [str(n // 2) for n in range(len(features))])
        return detection_figures(scores[0::2], scores[1::2], resamples=1)["eer"].value

    pairs = [(made_up_body(n), leak(made_up_body(n + 100, "right"))) for n in range(60)]
    assert eer(pairs) < 0.02
    assert eer([matched_pair(*pair) for pair in pairs]) == pytest.approx(0.5, abs=0.01)


def test_a_fitted_detector_finds_signal_but_cannot_memorise():
    random, is_machine = np.random.default_rng(0), np.tile([False, True], 100)
    seeds = [str(number // 2) for number in range(200)]

    def eer(features):
        scores = held_out_scores(features, is_machine, seeds)
        return detection_figures(scores[~is_machine], scores[is_machine], resamples=1)["eer"].value

    noise = random.normal(size=(200, 400))  # Enough features to fit any labels perfectly.
    assert 0.4 < eer(noise) < 0.6
    assert eer(noise[:, :4] + 4 * is_machine[:, None]) < 0.02


@needs_shared
@pytest.mark.slow
def test_the_zero_shot_detectors_have_their_known_rates(record_property):
    rows, compute = read_jsonl(SHARED / "xsum_gpt2xl.jsonl"), make_compute(resolve_hardware(AUTO))
    panel = zero_shot_panel("openai-community/gpt2", "distilbert/distilgpt2", compute)
    is_machine = np.array([row["label"] == "machine" for row in rows])
    outputs, rates = panel([normalise(row["text"]) for row in rows]), {}
    for name in panel.detectors:
        scores = joined(outputs, [name])
        if scores.ndim == 2:
            scores = held_out_scores(scores, is_machine, [str(row["pair"]) for row in rows])
        rates[name] = detection_figures(scores[~is_machine], scores[is_machine])["eer"].value
    record_property("eer", rates)
    known = {"gltr": 0.178, "fast-detectgpt": 0.202, "logrank": 0.254, "likelihood": 0.306}
    assert {name: rates[name] for name in known} == pytest.approx(known, abs=0.02)
