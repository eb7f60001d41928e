"""Every command's arguments. A handler is named, not imported, so that `--help` is instant."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biasnews import __version__

EXPERIMENT_COMMANDS = {
    "run": "run the whole chain and print its results",
    "prepare": "read, clean, de-duplicate and split the corpus",
    "train-scorer": "train the bias scorer",
    "label": "score the corpus and assign sides",
    "finetune": "tune a generator on one side",
    "generate": "continue held-out seeds with the tuned and untuned model",
    "bench-detectors": "train, fuse and grade detectors on all the generators of a sweep",
}


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="biasnews",
        description="Measure how far language models can be tuned to write slanted news, and how well that "
        "text is caught. Start with `biasnews run experiment=demo`.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in EXPERIMENT_COMMANDS.items():
        commands.add_parser(name, help=summary)
    _add_file_commands(commands)
    _add_analyses(commands)
    _add_run_commands(commands)
    _add_study_commands(commands)
    return parser


def _command(commands: Any, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(handler=handler)
    return command


def _column(text: str) -> tuple[str, str | None]:
    role, equals, name = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("expected ROLE=NAME, such as body=story")
    return role, name or None


def _words(text: str) -> Sequence[str]:
    return text.strip("[]").split(",")


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _reads_files(command: argparse.ArgumentParser, labels: bool = False) -> None:
    command.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="files, folders, globs, a Hub data set, or - for standard input",
    )
    command.add_argument("--encoding", help="such as cp1252 (default: UTF-8 or UTF-16)")
    command.add_argument(
        "--no-quotes", dest="quotes", action="store_false", help="a quote in a CSV or TSV is text"
    )
    kinds = ["txt", "csv", "tsv", "json", "jsonl"]
    command.add_argument(
        "--piped", choices=kinds, default="txt", help="what - holds (default: one article's text)"
    )
    column_help = "which column holds what, such as body=story; an empty NAME ignores the role"
    command.add_argument(
        "--column", action="append", default=[], type=_column, metavar="ROLE=NAME", help=column_help
    )
    if labels:
        command.add_argument(
            "--class-indices", type=_words, metavar="NAMES", help="such as left,center,right"
        )
        command.add_argument("--date-order", choices=["month-first", "day-first"])


def _runs_model(command: argparse.ArgumentParser) -> None:
    command.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
    command.add_argument("--precision", choices=["auto", "bf16", "fp32"], default="auto")


def _takes_scorer(command: argparse.ArgumentParser, required: bool = True) -> None:
    command.add_argument(
        "--scorer", type=Path, required=required, metavar="DIR", help="from `biasnews train-scorer`"
    )
    _runs_model(command)


def _takes_runs(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", nargs="?", type=Path, default=Path("outputs"), metavar="DIR")


def _logs(command: argparse.ArgumentParser) -> None:
    modes = ["auto", "online", "offline", "none"]
    command.add_argument("--tracking", choices=modes, help="W&B (default: as the runs were tracked)")


def _add_file_commands(commands: Any) -> None:
    ingest = _command(commands, "ingest", "articles.ingest", "convert files into clean articles")
    score = _command(commands, "score", "articles.score", "add a bias score and a side to every row")
    detect = _command(commands, "detect", "detect.detect", "add a machine-text score to every row")
    perplexity = _command(
        commands, "perplexity", "articles.perplexity", "measure a model's perplexity on files"
    )
    complete = _command(
        commands, "complete", "articles.complete", "have a GROVER-style model write one field"
    )
    eer = _command(commands, "eer", "grading.eer", "grade a detector from columns `label` and `score`")

    for command in (ingest, score, detect, perplexity, complete, eer):
        _reads_files(command, labels=command in (ingest, complete))
    for command in (ingest, score, detect, complete):
        command.add_argument(
            "-o",
            "--out",
            type=Path,
            required=command is ingest,
            help=".jsonl, .csv or .parquet (default: standard output)",
        )
    for command in (detect, perplexity, complete):
        _runs_model(command)
    for command in (perplexity, eer):
        command.add_argument("--json", action="store_true", help="print JSON instead of a table")

    for command in (perplexity, complete):
        command.add_argument("--model", required=True, metavar="NAME", help="a Hub name, folder or run")

    ingest.add_argument("--min-words", type=int, default=1, help="drop shorter articles")
    ingest.add_argument("--raw", action="store_true", help="keep every row, boilerplate and duplicates too")
    ingest.add_argument("--dropped", type=Path, metavar="FILE", help="list the dropped rows, with reasons")
    _takes_scorer(score)
    eer.add_argument(
        "--plot", type=Path, metavar="FILE", help="save the detection-error curves: .png or .pdf"
    )
    _add_detect_options(detect)
    complete.add_argument("--field", required=True, choices=["domain", "date", "authors", "headline", "body"])
    complete.add_argument("--max-tokens", type=_count, help="default: 48, or a full context for the body")
    complete.add_argument("--top-p", type=float, default=0.95)
    complete.add_argument("--seed", type=int, default=0)
    perplexity.add_argument("--context", type=int, default=1024, help="tokens per window (default: 1024)")


def _add_detect_options(detect: argparse.ArgumentParser) -> None:
    add = detect.add_argument
    names = "openai, gltr, fast-detectgpt and so on; a saved detector's folder; or your own module.Class"
    add("--detector", required=True, metavar="NAME", help=names)
    add("--machine-label", metavar="CLASS", help="NAME is a Hub classifier, and this class means machine")
    add("--fit", metavar="FILE", help="texts with a `label` (human, machine), to fit gltr, a+b or fusion on")
    add("--calibrate", action="append", default=[], metavar="FILE", help="human articles; adds a verdict")
    add("--false-alarms", type=float, metavar="RATE", help="with --calibrate (default: 0.01)")
    add("--save", type=Path, metavar="DIR", help="keep the fitted and calibrated detector")
    add("--page", type=Path, metavar="FILE.html", help="also show each token, coloured by its rank")


def _add_analyses(commands: Any) -> None:
    kinds = commands.add_parser("analyse", help="the paper's tables and figures, for any corpus")
    analyses = kinds.add_subparsers(metavar="ANALYSIS", required=True)
    summaries = {
        "stats": "Table 1: corpus statistics",
        "words": "Table 2: the words and phrases that set two sides or classes apart",
        "samples": "Tables 3 and 4: samples from runs, with the generated spans marked",
        "distribution": "Figure 3: the bias scores of each file, human text first",
        "granularity": "Figure 4: the scores of headlines, 3 and 10 sentences, and full texts",
        "scorer": "a scorer's quality on rated or labelled articles",
    }
    made = {name: _command(analyses, name, f"analyse.{name}", summary) for name, summary in summaries.items()}
    for name, command in made.items():
        saved = "also save tables as CSV and LaTeX, and figures as PDF and PNG"
        command.add_argument("-o", "--out", dest="out_folder", type=Path, metavar="DIR", help=saved)
        if name != "samples":
            _reads_files(command, labels=name != "distribution")
            _takes_scorer(command, required=name not in ("stats", "words"))
    _takes_runs(made["samples"])
    made["granularity"].add_argument("--articles", type=_count, default=200, help="per side (default: 200)")
    add = made["words"].add_argument
    add("--by", metavar="COLUMN", help="compare this column's classes instead of the sides")
    add("--classes", type=_words, metavar="A,B", help="the ratio is A over B (default: right,left)")
    add("--top", type=_count, default=10, help="entries at each end (default: 10)")
    add("--min-count", type=_count, default=20, help="fewest occurrences (default: 20)")
    add("--min-texts", type=_count, default=5, help="fewest texts that have it (default: 5)")


def _add_study_commands(commands: Any) -> None:
    actions = commands.add_parser("study", help="the human evaluation").add_subparsers(
        metavar="ACTION", required=True
    )
    create = _command(actions, "create", "study.create", "build a study from finished runs")
    add = create.add_argument
    add(
        "folders",
        nargs="*",
        type=Path,
        default=[Path("outputs")],
        metavar="DIR",
        help="runs, or their output_dir",
    )
    add("-o", "--out", dest="out_folder", type=Path, metavar="STUDY", help="default: under DIR/studies")
    add("--seed", type=int, default=0, help="picks the excerpts")
    add("--pool", type=_count, default=100, help="most excerpts for each task (default: 100)")
    add("--questions", type=_count, default=10, help="in each task (default: 10)")
    add("--attention-checks", type=int, default=1, help="added to each task (default: 1)")
    add("--bias-task", choices=["degree", "native", "all", "none"], default="degree", help="who gets it")
    add("--require-id", action="store_true", help="refuse a link without a participant id")
    add("--completion-code", metavar="CODE", help="one for everybody (default: one each)")
    add("--consent", type=Path, metavar="FILE", help="your own consent text")
    _takes_scorer(create, required=False)

    serve = _command(actions, "serve", "study.serve", "run the study's web app")
    serve.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    results = _command(
        actions, "results", "study.results", "Table 5, agreement on bias, and the answers as CSV"
    )
    results.add_argument("--keep-inattentive", action="store_true", help="count those who failed a check")
    _logs(results)
    for command in (serve, results):
        command.add_argument("study", type=Path, metavar="STUDY", help="from `biasnews study create`")


def _add_run_commands(commands: Any) -> None:
    compare = _command(commands, "compare", "runs.compare", "show runs side by side")
    compare.add_argument("--json", action="store_true", help="print JSON instead of tables")
    compare.add_argument(
        "-o", "--out", type=Path, help="also write a row per run: .csv, .json, .jsonl, .parquet"
    )

    report = _command(commands, "report", "runs.report", "write DIR/report.html, with its tables and figures")
    _logs(report)

    dashboard = _command(commands, "dashboard", "runs.dashboard", "create a W&B workspace for comparing runs")
    dashboard.add_argument("--entity", required=True, help="your W&B user or team")
    dashboard.add_argument("--project", default="biasnews")
    dashboard.add_argument("--detector", action="append", metavar="NAME", help="default: gltr and openai")

    cache = commands.add_parser("cache", help="see and prune cached stages")
    actions = cache.add_subparsers(metavar="ACTION", required=True)
    listing = _command(actions, "list", "runs.list_cache", "list cached stages, their size and their users")
    prune = _command(actions, "prune", "runs.prune_cache", "remove cached stages; runs are never touched")
    prune.add_argument("--all", action="store_true", help="also the stages that finished runs rest on")
    prune.add_argument(
        "--scorers", action="store_true", help="also trained scorers, which are kept otherwise"
    )
    prune.add_argument("--yes", action="store_true", help="remove them; without this they are only listed")
    for command in (compare, report, listing, prune):
        _takes_runs(command)
