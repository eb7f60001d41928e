from pathlib import Path

from biasnews.report.bench import Bench
from biasnews.report.paper import beside_the_paper
from biasnews.report.runs import Run

ANALYSIS = {
    "statistics": {"articles": 1200, "outlets": 9, "mean_sentences": 30.4, "left": 300, "right": 100},
    "words": {
        "classes": ["right", "left"],
        "words": [{"phrase": p, "ratio": r} for p, r in zip("abcde", (9, 4, 0.9, 0.5, 0.1), strict=True)],
    },
    "granularity": [
        {"part": part, "side": side, "bias": bias, "articles": 7}
        for part, scores in (("headline", (1, -2)), ("full text", (4, -6)))
        for side, bias in zip(("right", "left"), scores, strict=True)
    ],
}


def run(side, untuned, tuned, kind="plain"):
    metrics = {
        "scorer/calibrated": 1,
        "scorer/mae": 7.04,
        "scorer/side_accuracy": 0.75,
        "training/most_slanted": 1,
        "training/articles": 50,
        "samples": 8,
        "perplexity/base": untuned,
        "perplexity/test": tuned,
        **{f"extremity/{text}": 1 for text in ("human", "untuned", "tuned")},
    }
    return Run(Path(), {"side": side, "model.format": kind}, metrics)


def lines(runs, benches=()):
    return {result: rest for result, *rest in beside_the_paper(runs, ANALYSIS, benches, {}).rows}


def test_each_result_matches_a_worked_example():
    rates = [
        {"breakdown": "overall", "value": "all", "eer": 0.2, "eer_low": 0.1, "eer_high": 0.3, "pairs": 40},
        {"breakdown": "generator", "value": "tiny", "eer": 0.25, "pairs": 20},
        {"breakdown": "overall", "value": "all", "eer": 0.01, "view": "200 tokens"},
    ]
    bench = Bench(Path(), [{"detector": "gltr", "view": "excerpt", **row} for row in rates], [])
    shown = lines([run("left", 19, 17), run("right", 23, 18), run("left", 5, 4, "fields")], [bench])
    ours = {result: here for result, (_, here, _) in shown.items()}
    assert ours["Table 1: share on the left"] == "75%"
    assert ours["The scorer's error"] == "7.0 points; 25% on the wrong side"
    assert ours["Table 2: the most telling words"] == "right: a, b; left: e, d, c"
    assert (ours["Perplexity, left"], ours["Perplexity, right"]) == ("17.00", "18.00")
    assert ours["Figure 4: right − left, as more is read"] == "+3.0, +10.0"
    _, passed, difference = shown["Perplexity under 20, its test of good tuning"]
    assert passed == "2 of 2 models" and "1 of 2 pass before tuning" in difference
    theirs, here, difference = shown["Table 6: equal error rate of gltr"]
    assert (theirs, here) == ("0.41", "0.20 [0.10, 0.30]") and "tiny 0.25, on 40" in difference


def test_what_was_not_measured_is_said_to_be_so():
    missing = [
        result for result, (_, here, _) in lines([run("both", 19, 17)]).items() if here == "not measured"
    ]
    assert [result.partition(":")[0] for result in missing] == [
        "Table 5",
        "Readers saw a bias",
        "Readers agreed with the scorer",
        "Table 6",
    ]
