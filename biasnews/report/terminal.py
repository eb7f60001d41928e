"""Tables for the terminal."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from biasnews.data.speeches import SPEECHES
from biasnews.files import read_json
from biasnews.report import tables
from biasnews.report.bench import Bench
from biasnews.report.runs import Run, differing_settings, headline_metrics, seed_means, separations
from biasnews.runtime.store import Stage

_STAGE_HEADLINES = ("scorer/mae", "scorer/correlation", "perplexity/validation", "training/tokens", "samples")


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """A table too wide for the terminal is printed in parts, with numbered rows."""
    console = Console(width=None if sys.stdout.isatty() else 1000)
    if title:
        console.print(Text(f"\n{title}", style="bold"))
    parts = column_groups(
        [list(map(str, column)) for column in zip(header, *rows, strict=True)], console.width
    )
    for number, columns in enumerate(parts):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
        # Text() keeps brackets in names from being read as markup.
        for column in columns:
            table.add_column(Text(column[0]), overflow="fold")
        for row in list(zip(*columns, strict=True))[1:]:
            table.add_row(*map(Text, row))
        if number:
            console.print()
        console.print(table)


def show(table: tables.Table) -> None:
    print_table(table.title, table.header, table.rows)
    if table.note:
        print(table.note)


def column_groups(columns: list[list[str]], width: int) -> list[list[list[str]]]:
    """Columns, each starting with its header, in groups that fit the width."""

    def fits(group: list[list[str]]) -> bool:
        return sum(max(map(len, "\n".join(column).split("\n"))) + 2 for column in group) - 2 <= width

    if fits(columns):
        return [columns]
    numbers = ["#", *map(str, range(1, len(columns[0])))]
    groups = [[numbers, columns[0]]]
    for column in columns[1:]:
        if not fits([*groups[-1], column]):
            groups.append([numbers])
        groups[-1].append(column)
    return groups


def _number(key: str, value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if key.startswith(("bias_shift", "judge_s", "separation", "training/mean_bias")):
        return f"{value:+.2f}"
    return f"{value:,.0f}" if key.startswith("speed") else f"{value:.{2 if abs(value) >= 2 else 3}f}"


def _figure(figures: Mapping[str, Any], key: str) -> str:
    if key not in figures:
        return ""
    text = _number(key, figures[key])
    if f"{key}_low" in figures:
        return f"{text} [{_number(key, figures[f'{key}_low'])}, {_number(key, figures[f'{key}_high'])}]"
    return f"{text} ± {_number('', figures[f'{key}_sd'])}" if f"{key}_sd" in figures else text


def print_figures(columns: Mapping[str, Mapping[str, Any]], keys: Sequence[str] = ()) -> None:
    """A row per figure and a column per result."""
    keys = keys or [key for key in next(iter(columns.values())) if not key.endswith(("_low", "_high"))]
    rows = [[key, *(_figure(figures, key) for figures in columns.values())] for key in keys]
    print_table("", ["[95% interval]", *columns], rows)


def _setting(key: str, value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return Path(value).name if key == "model.name" else "null" if value is None else str(value)


def print_comparison(runs: Sequence[Run]) -> None:
    keys, metrics = differing_settings(runs), headline_metrics(runs)
    if "model" in keys:  # It says as much in one column.
        keys = [key for key in keys if key not in ("model.name", "model.format")]

    def table(
        title: str, rows: Sequence[Mapping[str, Any]], names: Sequence[str], figures: Sequence[str]
    ) -> None:
        if rows:
            names = [name for name in names if name in rows[0]]
            cells = [
                [*(_setting(n, r.get(n)) for n in names), *(_figure(r, f) for f in figures)] for r in rows
            ]
            print_table(title, [*names, *figures], cells)

    if len(runs) <= 2:
        shown = [*metrics, "speed/train_tokens_per_s", "speed/generate_tokens_per_s"]
        titles = [" ".join(f"{k}={_setting(k, run.settings.get(k))}" for k in keys) for run in runs]
        print_figures(
            {f"{run.folder.name}\n{t}".strip(): run.metrics for run, t in zip(runs, titles, strict=True)},
            shown,
        )
    else:
        rows = [{**dict.fromkeys(keys), **r.settings, **r.metrics, "hash": r.folder.name[-8:]} for r in runs]
        table("Runs, with 95% intervals", rows, [*keys, "hash"], metrics)
    table("Means over seeds, ± their standard deviation", seed_means(runs), [*keys, "seeds"], metrics)
    table(
        "Right-tuned minus left-tuned, on the same prompts",
        separations(runs),
        keys,
        ["separation", "judge_separation"],
    )
    for run in runs:
        blank = [round(run.metrics.get(f"blank/{text}", 0)) for text in ("tuned", "untuned")]
        if any(blank):
            print(f"{run.folder.name}: {blank[0]} tuned and {blank[1]} untuned samples hold no words")
    if any(SPEECHES in run.settings["data.path"] for run in runs):
        print(
            "\nThe texts are speeches, not news: State of the Union addresses (American Presidency Project)."
        )
    if not all(run.metrics["scorer/calibrated"] for run in runs):
        print("\nThe scorer learnt from classes only, so the scale of these shifts is not calibrated.")


def print_results(jobs: Mapping[Path, str]) -> None:
    """What each job found, given its folder and overrides. The folders come last, so the last line is one."""
    measured = {folder: read_json(path) for folder in jobs if (path := folder / "metrics.json").is_file()}
    if runs := [Run.read(folder) for folder in jobs if (folder / "config.yaml").is_file()]:
        print_comparison(runs)
    elif benches := [Bench.read(folder) for folder in jobs if (folder / "bench.yaml").is_file()]:
        for table in benches[0].table_6():
            show(table)
        print("\n`biasnews report` adds the breakdowns and false alarms by side.")
    elif len(measured) == 1:
        print_figures({folder.name: figures for folder, figures in measured.items()})
    elif measured:
        common = set.intersection(*(set(overrides.split()) for overrides in jobs.values()))
        keys = [key for key in _STAGE_HEADLINES if any(key in figures for figures in measured.values())]
        rows = [
            [folder.name, " ".join(a for a in jobs[folder].split() if a not in common)]
            + [_figure(figures, key) for key in keys]
            for folder, figures in measured.items()
        ]
        print_table("", ["stage", "settings", *keys], rows)
    if measured:
        print()
    for folder in jobs:
        print(folder)


def print_plan(jobs: Sequence[tuple[str, Stage, Sequence[Stage]]]) -> None:
    """For each (name, target, pending stages): what is cached, and what would be made."""
    rows, claimed = [], set[Path]()
    for name, target, pending in jobs:
        fresh = [stage for stage in pending if stage.folder not in claimed]
        shared = [stage for stage in pending if stage.folder in claimed]
        claimed.update(stage.folder for stage in pending)
        cached = [stage for stage in target.lineage() if stage.done]
        rows.append([name, *(" ".join(s.kind for s in group) or "-" for group in (cached, fresh, shared))])
    print_table("", ["job", "cached", "to make", "from an earlier job"], rows)
    done = sum(not pending for _, _, pending in jobs)
    print(f"\njobs: {len(jobs)}, done: {done}, stages to make: {len(claimed)}")
