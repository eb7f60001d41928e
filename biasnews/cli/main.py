"""The `biasnews` command."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biasnews import __version__
from biasnews.cli.failures import known_cause
from biasnews.errors import Interrupted

EXPERIMENT_COMMANDS = {
    "run": "run the whole chain and print its results",
    "prepare": "read, clean, de-duplicate and split the corpus",
    "train-scorer": "train the bias scorer",
    "label": "score the corpus and assign sides",
    "finetune": "tune a generator on one side",
    "generate": "continue held-out seeds with the tuned and untuned model",
    "bench-detectors": "train, fuse and grade detectors on all the generators of a sweep",
}


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments and arguments[0] in EXPERIMENT_COMMANDS:
            from biasnews.cli.experiment import run_experiment

            run_experiment(arguments[0], arguments[1:])
        else:
            options = _parser().parse_args(arguments)
            module, function = options.handler.split(".")
            getattr(importlib.import_module(f"biasnews.cli.{module}"), function)(options)
    except (Interrupted, KeyboardInterrupt) as stop:
        print("interrupted" + ("; the same command carries on" if stop.args else ""), file=sys.stderr)
        sys.exit(getattr(stop, "exit_code", 130))
    except Exception as error:
        if (cause := known_cause(error)) is None:
            raise
        sys.exit(f"error: {cause}")


def _parser() -> argparse.ArgumentParser:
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
    _add_run_commands(commands)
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
        command.add_argument("files", nargs="+", metavar="FILE", help="CSV, JSON, JSON Lines or Parquet")
        column_help = "which column holds what, such as body=story; an empty NAME ignores the role"
        command.add_argument(
            "--column", action="append", default=[], type=_column, metavar="ROLE=NAME", help=column_help
        )
    for command in (ingest, score, detect, complete):
        command.add_argument("-o", "--out", type=Path, required=True, help=".jsonl, .csv or .parquet")
    for command in (score, detect, perplexity, complete):
        command.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
        command.add_argument("--precision", choices=["auto", "bf16", "fp32"], default="auto")
    for command in (perplexity, eer):
        command.add_argument("--json", action="store_true", help="print JSON instead of a table")

    for command in (ingest, complete):
        command.add_argument(
            "--class-indices", type=_words, metavar="NAMES", help="such as left,center,right"
        )
        command.add_argument("--date-order", choices=["month-first", "day-first"])
    for command in (perplexity, complete):
        command.add_argument("--model", required=True, metavar="NAME", help="a Hub name, folder or run")

    ingest.add_argument("--min-words", type=int, default=1, help="drop shorter articles")
    ingest.add_argument("--raw", action="store_true", help="keep every row, boilerplate and duplicates too")
    ingest.add_argument("--dropped", type=Path, metavar="FILE", help="list the dropped rows, with reasons")
    score.add_argument(
        "--scorer", type=Path, required=True, metavar="DIR", help="from `biasnews train-scorer`"
    )
    _add_detect_options(detect)
    complete.add_argument("--field", required=True, choices=["domain", "date", "authors", "headline", "body"])
    complete.add_argument("--max-tokens", type=int, help="default: 48, or a full context for the body")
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


def _words(text: str) -> Sequence[str]:
    return text.strip("[]").split(",")


def _add_run_commands(commands: Any) -> None:
    compare = _command(commands, "compare", "runs.compare", "show runs side by side")
    compare.add_argument("--json", action="store_true", help="print JSON instead of tables")
    compare.add_argument(
        "-o", "--out", type=Path, help="also write a row per run: .csv, .json, .jsonl, .parquet"
    )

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
    for command in (compare, listing, prune):
        command.add_argument("folder", nargs="?", type=Path, default=Path("outputs"), metavar="DIR")
