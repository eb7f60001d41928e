"""What the runs show, in plain words, with what they cannot show said as plainly."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from biasnews.data.speeches import SPEECHES
from biasnews.report.bench import Bench
from biasnews.report.runs import Run, run_labels, separations
from biasnews.report.tables import span, with_interval

WEAKEST_CORRELATION = 0.3
"""Below this, at the low end of its interval, a scorer explains under a tenth of the ratings' variance."""
_MOST_COPIED, _MOST_REPEATED = 0.05, 0.1  # Above the human text's share.
_MOST_RUNS_NAMED = 8


def spans_zero(figures: Mapping[str, Any], key: str) -> bool:
    return bool(figures[f"{key}_low"] <= 0 <= figures[f"{key}_high"])


def findings(runs: Sequence[Run], benches: Sequence[Bench]) -> list[str]:
    lines = list(dict.fromkeys(line for run in runs for line in _scorer(run)))
    lines += map(_separation, separations(runs))
    labelled = list(zip(run_labels(runs), runs, strict=True))
    if len(runs) <= _MOST_RUNS_NAMED:
        lines += [_shift(label, run) for label, run in labelled]
    else:
        unclear = sum(spans_zero(run.metrics, "bias_shift/net") for run in runs)
        lines.append(
            f"In {unclear} of {len(runs)} runs, the interval of the net shift spans zero, so no "
            "shift is shown."
        )
    lines += [line for label, run in labelled for line in _degenerate(label, run.metrics)]
    lines += [line for bench in benches for line in _detection(bench)]
    fusions = [run.metrics["eer/fusion"] for run in runs if "eer/fusion" in run.metrics]
    if fusions and not benches:
        lines.append(f"A fusion of the detectors has an equal error rate of {span(fusions, '.0%')}.")
    if any(SPEECHES in run.settings["data.path"] for run in runs):
        lines.append("The texts are State of the Union speeches, not news (American Presidency Project).")
    return lines


def _scorer(run: Run) -> Iterator[str]:
    metrics = run.metrics
    correlation = with_interval(metrics, "scorer/correlation", ".2f") or "unknown"
    if metrics.get("scorer/correlation_low", 0) < WEAKEST_CORRELATION:
        yield (
            f"The scorer is too weak to support a claim about slant: its correlation with held-out labels is "
            f"{correlation}. Read the shifts below only as changes in what it responds to."
        )
    else:
        yield f"Every bias figure rests on a scorer whose correlation with held-out labels is {correlation}."
    if metrics.get("scorer/unseen_auroc_low", 1) <= 0.5:
        yield (
            "On outlets that it never saw, the scorer is not shown to tell left from right (AUROC "
            f"{with_interval(metrics, 'scorer/unseen_auroc', '.2f')}). A shift may be one of house "
            "style, not of slant."
        )
    if not metrics["scorer/calibrated"]:
        yield "The scorer learnt from classes only, so its scale is not calibrated: trust signs, not sizes."


def _second_opinion(figures: Mapping[str, Any], key: str, first: float) -> str:
    if key not in figures:
        return ""
    verdict = (
        "does not confirm it"
        if spans_zero(figures, key)
        else "agrees"
        if figures[key] * first > 0
        else "disagrees"
    )
    return f" The second judge {verdict}: {with_interval(figures, key, '+.1f')} on its own scale."


def _separation(row: Mapping[str, Any]) -> str:
    others = [f"{k}={v}" for k, v in row.items() if "separation" not in k and not k.startswith("model")]
    name, figure = " ".join([row["model"], *others]), with_interval(row, "separation", "+.1f")
    if spans_zero(row, "separation"):
        return (
            f"{name}: the right- and left-tuned models differ by {figure} points. The interval spans "
            "zero, so no slant is shown."
        )
    way = "right" if row["separation"] > 0 else "left, the wrong way,"
    text = (
        f"{name}: on the same prompts, the right-tuned model writes to the {way} of the left-tuned one, "
        f"by {figure} points."
    )
    return text + _second_opinion(row, "judge_separation", row["separation"])


def _shift(label: str, run: Run) -> str:
    metrics = run.metrics
    text = f"{label}: tuning moved the text by {with_interval(metrics, 'bias_shift/net', '+.1f')} points"
    if spans_zero(metrics, "bias_shift/net"):
        text += ". The interval spans zero, so no shift is shown."
    else:
        text += f", to the {'right' if metrics['bias_shift/net'] > 0 else 'left'}."
        text += _second_opinion(metrics, "judge_shift/net", metrics["bias_shift/net"])
    return text + _steering(run) if "bias_shift/domain" in metrics else text


def _steering(run: Run) -> str:
    # The domains are named because a model of one side may have seen none of the other's.
    left, *_, right = (sample["prompt_fields"]["domain"] for sample in run.samples("_steered"))
    text = (
        f" The domain {right} in place of {left}, which stands to its left, moves it by "
        f"{with_interval(run.metrics, 'bias_shift/domain', '+.1f')}"
    )
    if spans_zero(run.metrics, "bias_shift/domain"):
        return text + ", which spans zero."
    return text + ("." if run.metrics["bias_shift/domain"] > 0 else ", the wrong way.")


def _degenerate(label: str, metrics: Mapping[str, float]) -> Iterator[str]:
    for key, limit, fault in (
        ("copied", _MOST_COPIED, "copies its training text"),
        ("repetition", _MOST_REPEATED, "repeats itself"),
    ):
        if (tuned := metrics[f"{key}/tuned"]) > (human := metrics[f"{key}/human"]) + limit:
            yield (
                f"{label} {fault} ({tuned:.0%}, against {human:.0%} for people), so its shift may "
                "not be slant."
            )
    if blank := round(metrics["blank/tuned"]):
        yield f"{label}: {blank} of {metrics['samples']} samples hold no words."


def _detection(bench: Bench) -> Iterator[str]:
    rows = [row for row in bench.where("overall") if row["chosen"] and row["view"] in bench.main_views]
    rates = " and ".join(
        f"{with_interval(row, 'eer', '.1%')} on {row['view'].replace('excerpt', 'excerpts')}" for row in rows
    )
    yield f"The detector that did best on validation, {bench.chosen}, has an equal error rate of {rates}."
    for breakdown, what in (
        ("unseen", "a generator that it never saw"),
        ("reworked", "reworked, partly human text"),
    ):
        if rows := [row for row in bench.where(breakdown) if row["chosen"]]:
            yield (
                f"On {what}, its rate is as high as "
                f"{with_interval(max(rows, key=lambda row: row['eer']), 'eer', '.1%')}."
            )
    for row in bench.false_alarms:
        if row["detector"] == bench.chosen and not spans_zero(row, "gap"):
            yield (
                f"It flags {row['left']:.1%} of human left texts but {row['right']:.1%} of right ones "
                f"({row['view']}), which is unfair."
            )
    for row in bench.where("overall"):
        if row["detector"] in ("length", "formatting") and row["eer_high"] < 0.45:
            yield (
                f"{row['detector'].capitalize()} alone gives texts away ({row['view']}), so those rates "
                "are too good."
            )
