"""From the bench's scores to its tables. A frame has one row per detector, pair and view."""

from collections.abc import Iterator, Sequence

import pandas as pd

from biasnews.data.tables import Row
from biasnews.metrics.detection import detection_figures
from biasnews.metrics.intervals import conformal_bound, share_difference, share_estimate

BREAKDOWNS = ("generator", "side", "decoding", "parameters")


def _slices(scored: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """(breakdown, value, rows). Unseen generators and reworked texts are never pooled with the rest."""
    yield "validation", "all", scored[scored.split == "validation"]
    test = scored[scored.split == "test"]
    tuned = test[test.group == "tuned"]
    yield "overall", "all", tuned
    for column in BREAKDOWNS:
        if column == "generator" or tuned[column].nunique() > 1:
            for value, rows in tuned.groupby(column):
                yield column, f"{value / 1e6:,.0f}M" if column == "parameters" else str(value), rows
    for group in ("unseen", "reworked"):
        yield from ((group, str(name), rows) for name, rows in test[test.group == group].groupby("generator"))


def error_rates(scored: pd.DataFrame, resamples: int) -> list[Row]:
    table = []
    for (detector, view), own in scored.groupby(["detector", "view"], sort=False):
        for breakdown, value, rows in _slices(own):
            if len(rows) > 1:
                row = {
                    "detector": detector,
                    "view": view,
                    "breakdown": breakdown,
                    "value": value,
                    "pairs": len(rows),
                    "words": rows.words.mean(),
                }
                for name, estimate in detection_figures(rows.human, rows.machine, True, resamples).items():
                    row.update(estimate.named(name))
                table.append(row)
    chosen = _best_on_validation(table)
    return [{**row, "chosen": row["detector"] == chosen} for row in table]


def _best_on_validation(table: Sequence[Row]) -> str:
    """The lowest mean EER over the validation views; AUROC settles a tie."""
    rows = pd.DataFrame(row for row in table if row["breakdown"] == "validation")
    means = rows.groupby("detector")[["eer", "auroc"]].mean()
    return str(means.sort_values(["eer", "auroc"], ascending=[True, False]).index[0])


def bench_metrics(table: Sequence[Row]) -> dict[str, float]:
    """Overall EERs as `eer/<view>/<detector>`, and the chosen detector's again as `eer/<view>/chosen`."""
    metrics = {}
    for row in table:
        if row["breakdown"] == "overall":
            view = row["view"].replace(" ", "_")
            metrics[f"pairs/{view}"] = row["pairs"]
            for name in [row["detector"], "chosen"] if row["chosen"] else [row["detector"]]:
                metrics.update({f"eer/{view}/{name}{end}": row[f"eer{end}"] for end in ("", "_low", "_high")})
    return metrics


def false_alarms(scored: pd.DataFrame, rate: float) -> list[Row]:
    """The shares of left and of right human test articles above a threshold set on validation articles."""
    table = []
    for (detector, view), own in scored[scored.group == "tuned"].groupby(["detector", "view"], sort=False):
        validation, test = own[own.split == "validation"], own[own.split == "test"]
        flagged = test.human > conformal_bound(validation.human, rate)
        left, right = (flagged[test.article_side == side] for side in ("left", "right"))
        if (len(validation) + 1) * rate >= 1 and len(left) and len(right):
            row = {
                "detector": detector,
                "view": view,
                "rate": rate,
                "left_texts": len(left),
                "right_texts": len(right),
            }
            figures = {
                "left": share_estimate(left),
                "right": share_estimate(right),
                "gap": share_difference(right, left),
            }
            table.append(
                row | {key: value for name, e in figures.items() for key, value in e.named(name).items()}
            )
    return table
