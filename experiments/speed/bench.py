"""Time biasnews and its peers in turn, on the same weights and articles, each in a process of its own."""

import argparse
import tempfile
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import commands
import sampling
import scoring
import training
from harness import Result, Setting, alone, table_rows

from biasnews.config import Layout
from biasnews.data.reader import read_articles
from biasnews.data.speeches import SPEECHES
from biasnews.files import write_jsonl
from biasnews.report.terminal import print_table
from biasnews.runtime.hardware import AUTO, resolve_hardware

PARTS = {part.__name__: part for part in (training, sampling, scoring, commands)}
HEADER = ["work", "contender", "median", "range", "biasnews is faster by", "peak GB", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="?", default=SPEECHES, help="real articles (default: the embedded speeches)"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="repeats of each short measurement")
    parser.add_argument("-o", "--out", type=Path, help="also save every measurement as JSON Lines")
    options = parser.parse_args()

    bodies = (entry.article["body"] for entry in read_articles([options.data], Layout()))
    long_enough = list(islice((body for body in bodies if body.count(" ") > 100), 2000))
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as scratch:
        on_gpu = (hardware := alone(resolve_hardware, AUTO)[0]).accelerator == "gpu"
        setting = Setting(
            options.data, long_enough, Path(scratch), options.rounds, on_gpu, hardware.precision
        )
        try:
            for name in options.parts:
                for result in PARTS[name].results(setting):
                    results.append(result)
                    if options.out:
                        write_jsonl(options.out, map(asdict, results))
        finally:  # An interrupted benchmark still shows what it measured.
            print_table("", HEADER, table_rows(results))


if __name__ == "__main__":
    main()
