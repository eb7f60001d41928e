"""The paper's figures beside ours."""

from collections.abc import Sequence

from biasnews.data.tables import Row
from biasnews.report.bench import Bench
from biasnews.report.runs import Run
from biasnews.report.tables import Table, span, with_interval

_PERPLEXITY = {"left": "17.43", "right": "18.30"}
_TRAINING_ARTICLES = {"left": "85,664", "right": "44,004"}
_EER = {
    "gltr": 0.41,
    "openai": 0.29,
    "grover": 0.32,
    "gltr+openai": 0.30,
    "gltr+grover": 0.27,
    "openai+grover": 0.30,
    "gltr+openai+grover": 0.23,
}


def beside_the_paper(runs: Sequence[Run], statistics: Row, benches: Sequence[Bench]) -> Table:
    def ours(key: str, style: str, among: Sequence[Run] = runs) -> str:
        return span((run.metrics[key] for run in among), style)

    sided = statistics["left"] + statistics["right"]
    rows = [
        [
            "Articles in the corpus",
            "139,668",
            f"{statistics['articles']:,}",
            "The paper's is All the News, from 15 outlets.",
        ],
        [
            "Share on the left",
            "65%",
            f"{statistics['left'] / sided:.0%}",
            "The paper's scorer is closed; ours is trained here.",
        ],
        ["Samples per side", "5,000", ours("samples", ",.0f"), "Fewer samples give wider intervals."],
    ]
    for side, perplexity in _PERPLEXITY.items():
        if own := [
            run for run in runs if (run.settings["side"], run.settings["model.format"]) == (side, "plain")
        ]:
            budget = (
                "Ours are the most slanted."
                if own[0].metrics["training/most_slanted"]
                else "Both take any of the side."
            )
            untuned = (
                f"Other test articles and models; untuned, ours has {ours('perplexity/base', '.2f', own)}."
            )
            rows += [
                [
                    f"Training articles, {side}",
                    _TRAINING_ARTICLES[side],
                    ours("training/articles", ",.0f", own),
                    budget,
                ],
                [f"Perplexity, {side}", perplexity, ours("perplexity/test", ".2f", own), untuned],
            ]
    rows.append(
        [
            "Change in distance from zero",
            "rises (its Figure 3)",
            ours("extremity/tuned", "+.1f"),
            f"The paper has no control; human continuations change by {ours('extremity/human', '+.1f')}.",
        ]
    )
    for bench in benches[:1]:
        for row in bench.where("overall", view="excerpt"):
            if row["detector"] in _EER:
                size = f"Excerpts: 80 per class there, {row['pairs']:,} here, from other generators."
                rows.append(
                    [
                        f"EER, {row['detector']}",
                        f"{_EER[row['detector']]:.2f}",
                        with_interval(row, "eer", ".2f"),
                        size,
                    ]
                )
    return Table(
        "beside_the_paper", "The paper's figures and ours", ["figure", "paper", "here", "difference"], rows
    )
