"""Commands that work on finished runs and their cache: compare, report, dashboard and cache."""

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import yaml
from rich.filesize import decimal

from biasnews.config import Tracking, validated
from biasnews.data.tables import check_output, write_rows
from biasnews.errors import UserError
from biasnews.files import digest
from biasnews.report.bench import Bench
from biasnews.report.runs import find_benches, find_runs, run_rows, seed_means, separations
from biasnews.report.terminal import print_comparison, print_table
from biasnews.runtime.pruning import CacheEntry, cache_entries, prunable
from biasnews.runtime.store import Store, output_root, remove
from biasnews.runtime.tracking import Tracked, logged_in, tracking_mode
lazy from biasnews.report.dashboard import workspace
lazy from biasnews.report.page import write_report
lazy from biasnews.report.sections import sections
lazy from biasnews.study.results import Results


def compare(options: Namespace) -> None:
    runs = find_runs(options.folder)
    if options.out:
        check_output(options.out, [path for run in runs for path in run.folder.iterdir()])
        write_rows(options.out, run_rows(runs))
    if options.json:
        print(
            json.dumps(
                {"runs": run_rows(runs), "means": seed_means(runs), "separations": separations(runs)},
                indent=2,
            )
        )
    else:
        print_comparison(runs)


def report(options: Namespace) -> None:
    folder = options.folder.absolute()
    results, images = make_report(folder)
    names = [result.name for result in results]
    opener = tracked(tracking_of(results[0]), options.tracking, output_root(results[0]))
    with opener.run(f"report-{digest(names)[:8]}", "report", {"results": names}) as tracker:
        tracker.images(images)
    print(folder / "report.html")


def make_report(folder: Path, keep_inattentive: bool = False) -> tuple[list[Path], dict[str, Path]]:
    """Returns the folders that it covers, and its figures' files."""
    benches = list(map(Bench.read, find_benches(folder)))
    runs = find_runs(folder, required=not benches)
    designs = sorted(folder.glob("**/studies/*/study.json"))
    studies = list(filter(None, (Results.read(path.parent, keep_inattentive) for path in designs)))
    answers = studies[0].metrics if studies else {}
    shown = sections(runs, benches, [study.section() for study in studies], answers)
    return [*(run.folder for run in runs), *(bench.folder for bench in benches)], write_report(
        folder, runs, benches, shown
    )


def tracking_of(result: Path) -> Tracking:
    """What is made from a run or a bench is logged where, and only if, that was."""
    (path,) = [path for name in ("config.yaml", "bench.yaml") if (path := result / name).is_file()]
    return validated(Tracking, yaml.safe_load(path.read_bytes())["tracking"], place=path)


def tracked(settings: Tracking, mode: str | None, root: Path) -> Tracked:
    return Tracked(settings, tracking_mode(settings.model_copy(update={"mode": mode or settings.mode})), root)


def dashboard(options: Namespace) -> None:
    if not logged_in():
        raise UserError("a dashboard needs a W&B login: run `wandb login`. Offline, use `biasnews compare`")
    print(workspace(options.entity, options.project, options.detector or ["gltr", "openai"]).save().url)


def list_cache(options: Namespace) -> None:
    entries = cache_entries(Store(options.folder))
    print(f"\n{_print_entries(entries)} in all")


def prune_cache(options: Namespace) -> None:
    store = Store(options.folder)
    cache_entries(store)  # Refuses a wrong folder before a lock is made in it.
    with store.exclusive():
        entries = prunable(cache_entries(store), options.all, options.scorers)
        size = _print_entries(entries)
        for entry in entries if options.yes else ():
            remove(entry.folder)
    print(f"\nfreed {size}" if options.yes else f"\nnothing removed; add --yes to free {size}")


def _print_entries(entries: Sequence[CacheEntry]) -> str:
    rows = [[entry.folder.name, entry.kind, decimal(entry.size), entry.runs] for entry in entries]
    print_table("", ["stage", "kind", "size", "runs resting on it"], rows)
    return decimal(sum(entry.size for entry in entries))
