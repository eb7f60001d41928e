import numpy as np
import pytest
import torch
import transformers
from support import BF16, FP32, SHARED, made_up_body, needs_shared, plain_model

from biasnews.detectors.base import matched_pair, normalise
from biasnews.detectors.classifier import Classifier
from biasnews.detectors.fitting import held_out_scores
from biasnews.detectors.gltr import Gltr
from biasnews.errors import UserError
from biasnews.files import read_jsonl
from biasnews.metrics.detection import detection_figures
from biasnews.runtime.hardware import AUTO, make_compute, resolve_hardware

TEXTS = [made_up_body(0)[:120], "Yes.", made_up_body(1)[:60]]


def test_gltr_counts_ranks_as_a_full_sort_does(tiny_gpt2):
    plain, tokenizer = plain_model(tiny_gpt2), transformers.AutoTokenizer.from_pretrained(tiny_gpt2)
    expected = []
    for text in TEXTS:
        tokens = [0, *tokenizer.encode(text)]
        orders = plain(torch.tensor([tokens[:-1]])).logits[0].argsort(descending=True).tolist()
        ranks = [order.index(token) for order, token in zip(orders, tokens[1:], strict=True)]
        expected.append(np.histogram(ranks, [0, 10, 100, 1000, 10**6])[0] / len(ranks))
    np.testing.assert_allclose(Gltr(tiny_gpt2, compute=FP32)(TEXTS), expected)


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
    assert pair == ('"It\'s fine," he said -',) * 2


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
def test_gltr_has_its_known_rate(record_property):
    rows = read_jsonl(SHARED / "xsum_gpt2xl.jsonl")
    gltr = Gltr("openai-community/gpt2", compute=make_compute(resolve_hardware(AUTO)))
    is_machine = np.array([row["label"] == "machine" for row in rows])
    features = gltr([normalise(row["text"]) for row in rows])
    scores = held_out_scores(features, is_machine, [str(row["pair"]) for row in rows])
    rate = detection_figures(scores[~is_machine], scores[is_machine])["eer"].value
    record_property("eer", rate)
    assert rate == pytest.approx(0.178, abs=0.02)
