"""The analyses of a corpus and of a scorer, as tables and figures."""

from collections.abc import Mapping, Sequence

from biasnews.data.tables import Row
from biasnews.report.figures import Plot, calibration, estimates
from biasnews.report.tables import Table, with_interval

_SCORER_FIGURES = {
    "mae": ("mean absolute error", ".2f"),
    "correlation": ("correlation", ".2f"),
    "side_accuracy": ("share on the rated side", ".2f"),
    "auroc": ("AUROC, left against right", ".2f"),
    "coverage": ("share inside the 90% interval", ".2f"),
}


def statistics_table(statistics: Row) -> Table:
    sided = sum(statistics[side] for side in ("left", "center", "right"))
    rows = [
        ["Articles", f"{statistics['articles']:,}"],
        ["Outlets", f"{statistics['outlets']:,}"],
        ["Sentences per article", f"{statistics['mean_sentences']:.1f}"],
        ["Words per article", f"{statistics['mean_words']:.0f}"],
        ["Dates", " to ".join(statistics["dates"]) or "none given"],
    ]
    for side in ("left", "center", "right"):
        if statistics[side]:
            rows.append([side.capitalize(), f"{statistics[side]:,} ({statistics[side] / sided:.0%})"])
    note = f"Sides are known for {sided:,} of the articles." if sided != statistics["articles"] else ""
    return Table("table_1", "Table 1: the corpus", ["statistic", "value"], rows, note)


def word_tables(words: Row) -> list[Table]:
    first, second = words["classes"]
    note = (
        f"The ratio is the rate in {first} text over the rate in {second} text, smoothed: above 1 "
        f"leans {first}. "
        f"Each entry occurs at least {words['min_count']} times, in at least {words['min_texts']} texts."
    )
    return [
        Table(
            f"table_2_{kind}",
            f"Table 2: {kind} that set {first} apart from {second}",
            [kind[:-1], "ratio", f"count in {first}", f"count in {second}"],
            [
                [row["phrase"], f"{row['ratio']:.3g}", *(f"{n:,}" for n in row["counts"])]
                for row in words[kind]
            ],
            note,
        )
        for kind in ("words", "phrases")
        if words[kind]
    ]


def granularity_items(rows: Sequence[Row], sides_from: str) -> list[Plot | Table]:
    if not rows:
        return []
    about = f"{rows[0]['articles']:,} articles per side, with sides from {sides_from}."
    plot = Plot("figure_4", f"Figure 4: the mean score of ever longer parts of the same articles. {about}")
    cells = {(row["part"], row["side"]): with_interval(row, "bias", "+.2f") for row in rows}
    body = [
        [part, cells[part, "left"], cells[part, "right"]] for part in dict.fromkeys(r["part"] for r in rows)
    ]
    return [
        estimates(plot, ("part read", "mean bias score"), rows, "part", "bias"),
        Table("granularity", "Mean score by part", ["part", "left", "right"], body, about),
    ]


def scorer_items(
    metrics: Mapping[str, float], tested: Sequence[Row], margin: float | None, split: str = "random split"
) -> list[Plot | Table]:
    rows = [
        [
            name,
            title,
            *(
                with_interval(metrics, f"scorer/{prefix}{key}{end}", style)
                for end in ("", "_tfidf", "_constant")
            ),
        ]
        for prefix, name in (("", split), ("unseen_", "unseen outlets"))
        for key, (title, style) in _SCORER_FIGURES.items()
        if f"scorer/{prefix}{key}" in metrics
    ]
    header = ["articles", "figure", "scorer", "TF-IDF alone", "constant"]
    items: list[Plot | Table] = [
        Table("scorer", "The scorer on articles it did not learn from", header, rows)
    ]
    rated = [row for row in tested if row["split"] != "validation" and not row["is_class"]]
    if rated:
        plot = Plot(
            "scorer_calibration",
            f"Calibration: scores against ratings, for {len(rated):,} held-out articles.",
        )
        items.append(calibration(plot, [r["predicted"] for r in rated], [r["rating"] for r in rated], margin))
    return items
