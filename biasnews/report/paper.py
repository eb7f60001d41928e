"""Each of the paper's results beside ours, with the reason why they may differ."""

from collections.abc import Iterator, Mapping, Sequence

from biasnews.data.tables import Row
from biasnews.report.bench import Bench
from biasnews.report.runs import Run
from biasnews.report.tables import Table, span, with_interval

Line = tuple[str, str, str, str]
"""A result, the paper's figure, ours, and the difference."""

_NOT_MEASURED = "not measured"
_GOOD_PERPLEXITY = 20
_SIDES = {"left": ("85,664", "17.43"), "right": ("44,004", "18.30")}
"""Training articles and perplexity."""
_EER = {  # GPT-2's text, GROVER's, and both.
    "gltr": (0.37, 0.43, 0.41),
    "openai": (0.22, 0.33, 0.29),
    "grover": (0.35, 0.28, 0.32),
    "gltr+openai": (0.21, 0.38, 0.30),
    "gltr+grover": (0.30, 0.24, 0.27),
    "openai+grover": (0.30, 0.31, 0.30),
    "gltr+openai+grover": (0.21, 0.24, 0.23),
}
_STUDY = {
    "fooled/all/all": ("Table 5: machine text taken for human", "0.49 GPT-2, 0.46 GROVER", 80),
    "saw_bias/all": ("Readers saw a bias", "0.92", 24),
    "agreed/all": ("Readers agreed with the scorer", "0.63", 24),
}


def beside_the_paper(
    runs: Sequence[Run], analysis: Row, benches: Sequence[Bench], study: Mapping[str, float]
) -> Table:
    """`analysis` is the first run's, and `study` holds a human study's metrics, if there are any."""
    lines = [
        *_corpus(analysis["statistics"]),
        *_scorer(runs[0].metrics),
        *_words(analysis["words"]),
        *_training(runs),
        *_samples(runs),
        *_granularity(analysis["granularity"]),
        *_readers(study),
        *_detection(benches),
    ]
    header = ["result", "paper", "here", "difference"]
    return Table("beside_the_paper", "The paper's results and ours", header, lines)


def _over(runs: Sequence[Run], key: str, style: str) -> str:
    return span((run.metrics[key] for run in runs), style)


def _corpus(statistics: Row) -> Iterator[Line]:
    yield (
        "Table 1: articles, outlets, sentences in each",
        "139,668; 15; 49",
        f"{statistics['articles']:,}; {statistics['outlets']:,}; {statistics['mean_sentences']:.0f}",
        "The paper's corpus is All the News.",
    )
    left = statistics["left"] / (statistics["left"] + statistics["right"])
    yield "Table 1: share on the left", "65%", f"{left:.0%}", "Another corpus and another scorer."


def _scorer(metrics: Mapping[str, float]) -> Iterator[Line]:
    errors = []
    if metrics["scorer/calibrated"] and "scorer/mae" in metrics:
        errors.append(f"{metrics['scorer/mae']:.1f} points")
    if "scorer/side_accuracy" in metrics:
        errors.append(f"{1 - metrics['scorer/side_accuracy']:.0%} on the wrong side")
    yield (
        "The scorer's error",
        "4%",
        "; ".join(errors) or _NOT_MEASURED,
        "The paper's scorer is closed, and its error rate is not defined. Ours is on its own test split.",
    )


def _words(table: Row) -> Iterator[Line]:
    first, second = table["classes"]
    leaning = {
        first: [row["phrase"] for row in table["words"][:3] if row["ratio"] > 1],
        second: [row["phrase"] for row in table["words"][::-1][:3] if row["ratio"] < 1],
    }
    yield (
        "Table 2: the most telling words",
        "names, two of them outlets",
        "; ".join(f"{side}: {', '.join(words)}" for side, words in leaning.items() if words) or _NOT_MEASURED,
        "Outlet names are removed here, and rare words left out.",
    )


def _training(runs: Sequence[Run]) -> Iterator[Line]:
    plain = [run for run in runs if run.settings["model.format"] == "plain"]
    for side, (articles, perplexity) in _SIDES.items():
        if own := [run for run in plain if run.settings["side"] == side]:
            slanted = own[0].metrics["training/most_slanted"]
            yield (
                f"Training articles, {side}",
                articles,
                _over(own, "training/articles", ",.0f"),
                "Ours are the side's most slanted." if slanted else "Both take any of the side.",
            )
            yield (
                f"Perplexity, {side}",
                perplexity,
                _over(own, "perplexity/test", ".2f"),
                f"Other test articles. Untuned, ours has {_over(own, 'perplexity/base', '.2f')}.",
            )
    if plain:
        tuned, untuned = (
            sum(run.metrics[f"perplexity/{key}"] < _GOOD_PERPLEXITY for run in plain)
            for key in ("test", "base")
        )
        yield (
            f"Perplexity under {_GOOD_PERPLEXITY}, its test of good tuning",
            "2 of 2 models",
            f"{tuned} of {len(plain)} models",
            f"The paper has no untuned control. Here {untuned} of {len(plain)} pass before tuning.",
        )


def _samples(runs: Sequence[Run]) -> Iterator[Line]:
    yield "Samples per side", "5,000", _over(runs, "samples", ",.0f"), "Fewer samples give wider intervals."
    yield (
        "Figure 3: distance from zero, sample − seed article",
        "rises",
        _over(runs, "extremity/tuned", "+z.1f"),
        f"The paper has no control. Here the authors' own continuations give "
        f"{_over(runs, 'extremity/human', '+z.1f')}, and the untuned model's "
        f"{_over(runs, 'extremity/untuned', '+z.1f')}.",
    )


def _granularity(rows: Sequence[Row]) -> Iterator[Line]:
    means = {(row["part"], row["side"]): row["bias"] for row in rows}
    if parts := list(dict.fromkeys(row["part"] for row in rows)):
        yield (
            "Figure 4: right − left, as more is read",
            "rises",
            ", ".join(f"{means[part, 'right'] - means[part, 'left']:+.1f}" for part in parts),
            f"For {', '.join(parts)}. 5,000 articles per side there, {rows[0]['articles']:,} here.",
        )


def _readers(study: Mapping[str, float]) -> Iterator[Line]:
    for key, (result, figure, people) in _STUDY.items():
        here = study.get(f"study/{key}_people", 0)
        ours = with_interval(study, f"study/{key}", ".2f") or _NOT_MEASURED
        yield result, figure, ours, f"{people} people there, {here or 'none'} here."


def _detection(benches: Sequence[Bench]) -> Iterator[Line]:
    if not benches:
        yield (
            "Table 6: equal error rates",
            "0.23 to 0.41",
            _NOT_MEASURED,
            "They come from the detector bench.",
        )
        return
    rates = benches[0].where("generator", "overall", view="excerpt")
    for detector, (gpt2, grover, overall) in _EER.items():
        if own := [row for row in rates if row["detector"] == detector]:
            *generators, pooled = own
            ours = ", ".join(f"{row['value']} {row['eer']:.2f}" for row in generators)
            yield (
                f"Table 6: equal error rate of {detector}",
                f"{overall:.2f}",
                with_interval(pooled, "eer", ".2f"),
                f"There GPT-2 {gpt2:.2f}, GROVER {grover:.2f}, on 80 excerpts each. "
                f"Here {ours}, on {pooled['pairs']:,} in all.",
            )
