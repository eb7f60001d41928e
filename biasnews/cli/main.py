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
    detect = _command(commands, "detect", "articles.detect", "add a machine-text score to every row")
    perplexity = _command(
        commands, "perplexity", "articles.perplexity", "measure a model's perplexity on files"
    )
    eer = _command(commands, "eer", "grading.eer", "grade a detector from columns `label` and `score`")

    for command in (ingest, score, detect, perplexity, eer):
        command.add_argument("files", nargs="+", metavar="FILE", help="CSV, JSON, JSON Lines or Parquet")
        column_help = "which column holds what, such as body=story; an empty NAME ignores the role"
        command.add_argument(
            "--column", action="append", default=[], type=_column, metavar="ROLE=NAME", help=column_help
        )
    for command in (ingest, score, detect):
        command.add_argument("-o", "--out", type=Path, required=True, help=".jsonl, .csv or .parquet")
    for command in (score, detect, perplexity):
        command.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
        command.add_argument("--precision", choices=["auto", "bf16", "fp32"], default="auto")
    for command in (perplexity, eer):
        command.add_argument("--json", action="store_true", help="print JSON instead of a table")

    ingest.add_argument("--class-indices", type=_words, metavar="NAMES", help="such as left,center,right")
    ingest.add_argument("--date-order", choices=["month-first", "day-first"])
    ingest.add_argument("--min-words", type=int, default=1, help="drop shorter articles")
    ingest.add_argument("--raw", action="store_true", help="keep every row, boilerplate and duplicates too")
    ingest.add_argument("--dropped", type=Path, metavar="FILE", help="list the dropped rows, with reasons")
    score.add_argument(
        "--scorer", type=Path, required=True, metavar="DIR", help="from `biasnews train-scorer`"
    )
    detect.add_argument("--detector", required=True, metavar="NAME", help="such as openai or gltr")
    detect.add_argument("--fit", metavar="FILE", help="texts with a `label` (human, machine) to fit gltr on")
    perplexity.add_argument("--model", required=True, metavar="NAME", help="a Hub name, folder or run")
    perplexity.add_argument("--context", type=int, default=1024, help="tokens per window (default: 1024)")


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
