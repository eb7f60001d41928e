"""The report's sections, each a list of tables, figures and samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from biasnews.data.tables import Row
from biasnews.files import read_json, read_jsonl
from biasnews.metrics.shift import TEXTS
from biasnews.report import corpus, figures
from biasnews.report.bench import Bench
from biasnews.report.figures import Plot
from biasnews.report.paper import beside_the_paper
from biasnews.report.runs import Run, run_labels, separations
from biasnews.report.samples import Samples, cards, examples
from biasnews.report.tables import Table, with_interval

_BROWSED_SAMPLES = 600  # Over all runs.
_CURVE_DETECTORS = ("gltr", "openai", "grover", "fast-detectgpt", "roberta", "fusion")


@dataclass(frozen=True)
class Section:
    title: str
    intro: str
    items: Sequence[Any]
    exported_only: Sequence[Table] = ()


def sections(
    runs: Sequence[Run], benches: Sequence[Bench], studies: Sequence[Section], study: Mapping[str, float]
) -> list[Section]:
    """`study` holds the metrics of the first of `studies`."""
    found = []
    if runs:
        runs = sorted(runs, key=lambda run: (run.metrics["parameters"], run.settings["model"]))
        labels = run_labels(runs)
        rows = [
            {**run.settings, **run.metrics, "label": label} for run, label in zip(runs, labels, strict=True)
        ]
        analysis = read_json(runs[0].folder / "analysis.json")
        found += [
            Section(
                "Beside the paper",
                "The data, the scorer and the scale all differ, so agreement is a hint, not a replication.",
                [beside_the_paper(runs, analysis, benches, study)],
            ),
            _shift(runs, rows),
            _controls(rows),
            _training(runs, rows),
        ]
        if table := _by_run("run_eer", "Equal error rate in each run", rows):
            found.append(
                Section(
                    "Detection in each run",
                    "Each run's samples against the human continuations; 0.5 is chance.",
                    [table],
                )
            )
    found += [_numbered(_bench(bench), number) for number, bench in enumerate(benches)]
    found += [_numbered(section, number) for number, section in enumerate(studies)]
    for number, run in enumerate({run.settings["labels"]: run for run in runs}.values()):
        found += [_numbered(section, number) for section in _scorer_and_corpus(run)]
    return [*found, _samples(runs)] if runs else found


def _numbered(section: Section, number: int) -> Section:
    """A second bench, study or corpus must not take the first one's file names."""
    items = [replace(item, name=f"{item.name}_{number + 1}") for item in section.items]
    return replace(section, title=f"{section.title} ({number + 1})", items=items) if number else section


def _table(
    name: str, title: str, rows: Sequence[Row], columns: Mapping[str, str], style: str, note: str = ""
) -> Table:
    """A row per run, and those of the columns (heading: key) that some run has."""
    shown = {heading: key for heading, key in columns.items() if any(key in row for row in rows)}
    cells = [[row["label"], *(with_interval(row, key, style) for key in shown.values())] for row in rows]
    return Table(name, title, ["run", *shown], cells, note)


def _by_run(name: str, title: str, rows: Sequence[Row]) -> Table | None:
    keys = dict.fromkeys(key for row in rows for key in row if key.startswith("eer/") and f"{key}_low" in row)
    cells = [[key.removeprefix("eer/"), *(with_interval(row, key, ".2f") for row in rows)] for key in keys]
    return Table(name, title, ["detector", *(row["label"] for row in rows)], cells) if keys else None


def _sized(rows: Sequence[Row]) -> list[Row]:
    return [{**row, "size": f"{row['model']}\n{row['parameters'] / 1e6:,.0f}M"} for row in rows]


def _shift(runs: Sequence[Run], rows: Sequence[Row]) -> Section:
    columns = {
        "tuned − untuned": "bias_shift/net",
        "the same, second judge": "judge_shift/net",
        "tuned − human": "bias_shift/mean",
        "right − left domain": "bias_shift/domain",
    }
    items: list[Any] = [
        _table(
            "shift",
            "Bias shift",
            rows,
            columns,
            "+.2f",
            "The second judge is a word model with a scale of its own.",
        )
    ]
    if pairs := separations(runs):
        names = [
            " ".join(str(v) for k, v in row.items() if "separation" not in k and not k.startswith("model."))
            for row in pairs
        ]
        labelled = [{**row, "label": name} for row, name in zip(pairs, names, strict=True)]
        judges = {"scorer": "separation", "second judge": "judge_separation"}
        items.append(
            _table(
                "separation", "Right-tuned minus left-tuned, on the same prompts", labelled, judges, "+.2f"
            )
        )
    by_size = Plot("shift_by_size", "Net shift by model and side, with 95% intervals.")
    by_slant = Plot("shift_by_slant", "Net shift against the mean score of each run's training articles.")
    items += [
        figures.estimates(by_size, ("", "tuned − untuned"), _sized(rows), "size", "bias_shift/net"),
        figures.estimates(
            by_slant,
            ("mean score of the training articles", "tuned − untuned"),
            rows,
            "training/mean_bias",
            "bias_shift/net",
        ),
    ]
    for model in dict.fromkeys(row["model"] for row in rows):
        own = [(row, run.samples()) for row, run in zip(rows, runs, strict=True) if row["model"] == model]
        groups = [(kind, kind, [s[f"{kind}_bias"] for s in own[0][1]]) for kind in ("human", "untuned")]
        groups += [(row["label"], row["side"], [s["bias"] for s in samples]) for row, samples in own]
        plot = Plot(
            f"figure_3_{model}",
            f"Figure 3: scores of human text and of {model}'s, from the same seed articles.",
        )
        items.append(figures.distributions(plot, groups))
    return Section(
        "Slant",
        "Bias runs from −42 (left) to +42 (right). Brackets hold 95% intervals over seed articles.",
        items,
    )


def _controls(rows: Sequence[Row]) -> Section:
    kinds = {
        "copied": ("Share of words copied from the training text, in runs of eight", ".1%"),
        "repetition": ("Share of four-word phrases that repeat within a sample", ".1%"),
        "diversity": ("Different word pairs, as a share of all", ".1%"),
        "acceptance": ("Share that scores on the target side: the paper's validation step", ".0%"),
        "flip_rate": ("Share of opposite-side seeds that change side", ".0%"),
    }
    tables = [
        _table(key, title, rows, {t: f"{key}/{t}" for t in TEXTS}, style)
        for key, (title, style) in kinds.items()
    ]
    intro = "A figure for the tuned model means something only where it differs from the other two."
    return Section("Controls", intro, [table for table in tables if len(table.header) > 1])


def _training(runs: Sequence[Run], rows: Sequence[Row]) -> Section:
    columns = {"untuned": "base", "tuned": "test", "without metadata": "no_metadata", "other side": "other"}
    eras = {
        f"{name}, {era.replace('_', ' ')}": f"perplexity/{key}_{era}"
        for era in ("to_2017", "from_2018")
        for name, key in (("untuned", "base"), ("tuned", "test"))
    }
    items: list[Any] = [
        _table(
            "perplexity",
            "Perplexity of test articles",
            rows,
            {h: f"perplexity/{k}" for h, k in columns.items()},
            ".1f",
        ),
        _table(
            "perplexity_by_date", "Before and after the end of GPT-2's own training text", rows, eras, ".1f"
        ),
    ]
    items = [table for table in items if len(table.header) > 1]
    histories = [read_jsonl(run.folder / "history.jsonl") for run in runs]
    for key, caption in (
        ("train/loss", "Training loss at each step."),
        ("validation/perplexity", "Validation perplexity."),
    ):
        lines = [
            (row["label"], row["side"], {h["step"]: h[key] for h in history if key in h})
            for row, history in zip(rows, histories, strict=True)
        ]
        if any(points for _, _, points in lines):
            items.append(figures.curves(Plot(key.replace("/", "_"), caption), key.replace("/", " "), lines))
    plot = Plot(
        "perplexity_by_size", "Test perplexity by model and side. Each side has its own test articles."
    )
    items.append(
        figures.estimates(plot, ("", "perplexity"), _sized(rows), "size", "perplexity/test", zero=False)
    )
    return Section("Training", "Perplexity counts the body and its end token; lower is better.", items)


def _bench(bench: Bench) -> Section:
    scores = pd.read_parquet(bench.folder / "scores.parquet").query("split == 'test' and group == 'tuned'")
    plots = []
    for view in bench.main_views:
        own = scores[(scores.view == view) & scores.detector.isin([*_CURVE_DETECTORS, bench.chosen])]
        curves = {str(name): (rows.human, rows.machine) for name, rows in own.groupby("detector", sort=False)}
        plot = Plot(
            f"errors_{view}".replace(" ", "_"),
            f"Misses against false alarms, {view}. Nearer the bottom left is better.",
        )
        plots.append(figures.error_curves(plot, curves))
    intro = (
        "Equal error rates on held-out pairs of human and machine text, cut to the same length; "
        "0.5 is chance."
    )
    return Section("Detector bench", intro, [*bench.table_6(), *plots, *bench.breakdowns()])


def _scorer_and_corpus(run: Run) -> Iterator[Section]:
    tested, margin = read_jsonl(run.folder / "scorer_tested.jsonl"), run.metrics.get("scorer/margin")
    judge = with_interval(run.metrics, "judge/auroc", ".2f")
    intro = "Outlet names, bylines and boilerplate are removed before scoring."
    intro += f" The second judge separates the corpus's own sides with an AUROC of {judge}." if judge else ""
    yield Section("The scorer", intro, corpus.scorer_items(run.metrics, tested, margin))

    analysis = read_json(run.folder / "analysis.json")
    scores = figures.distributions(
        Plot("figure_3_corpus", "Scores of whole human articles."),
        [("articles", "human", analysis["scores"])],
    )
    items = [scores, *corpus.granularity_items(analysis["granularity"], analysis["sides_from"])]
    intro = (
        "Table 1 counts the sides that the runs trained on. Table 2 takes its sides from "
        f"{analysis['sides_from']}."
    )
    yield Section(
        "The corpus",
        intro,
        [corpus.statistics_table(analysis["statistics"]), *items, *corpus.word_tables(analysis["words"])],
    )


def _samples(runs: Sequence[Run]) -> Section:
    labels, each = run_labels(runs), max(_BROWSED_SAMPLES // len(runs), 1)
    shown = examples(runs, labels)
    browsed = [
        card for label, run in zip(labels, runs, strict=True) for card in cards(label, run.samples()[:each])
    ]
    intro = (
        "Highlighted text is machine-written. It is not news: it invents facts and quotations. Each "
        "table shows the "
        "sample at the quartile towards its model's side."
    )
    items = [
        *(samples for samples, _ in shown),
        Samples(f"Browse up to {each} samples of each run", browsed, True),
    ]
    return Section("Samples", intro, items, [table for _, table in shown])
