"""Reading, prepare and tokenising at size: `python measure.py ARTICLES_FILE COUNT SCRATCH_FOLDER`.

The corpus is recombined from real articles: each paragraph joins the halves of two real ones.
"""

import csv
import random
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

import psutil

from biasnews.config import Layout
from biasnews.data.reader import read_articles


def recombine(source: str, count: int, path: Path) -> None:
    articles, chance = [entry.article for entry in read_articles([source], Layout())], random.Random(0)
    paragraphs = [p.split() for a in articles for p in a["body"].split("\n\n") if p.count(" ") > 8]
    starts, ends = (
        [" ".join(p[: len(p) // 2]) for p in paragraphs],
        [" ".join(p[len(p) // 2 :]) for p in paragraphs],
    )
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", "url", "date", "author", "leaning", "content"])
        for number in range(count):
            like = chance.choice(articles)
            size = max(round(like["body"].count(" ") / 80), 3)  # About 3 KB an article.
            body = "\n".join(
                map("{} {}".format, chance.choices(starts, k=size), chance.choices(ends, k=size), strict=True)
            )
            authors = ", ".join(like["authors"])
            writer.writerow(
                [number, like["headline"], like["domain"], like["date"], authors, like["leaning"], body]
            )


def work(task: str, path: str) -> None:
    """Prints its own seconds, without imports."""
    import numpy as np
    import pandas as pd

    from biasnews.data.columns import read_tables
    from biasnews.data.spool import Spooled, spool_numbers

    if task == "tokenise":
        from biasnews.data.formats import PlainFormat
        from biasnews.data.packing import training_windows
        from biasnews.models.loading import load_tokenizer

        plain = PlainFormat(load_tokenizer("openai-community/gpt2"))
    started = time.perf_counter()
    if task == "pandas":
        pd.read_csv(path)
    elif task == "rows":
        deque((table.bodies() for table in read_tables([path], Layout())), 0)
    elif task == "articles":
        deque(read_articles([path], Layout()), 0)
    else:
        lengths: list[int] = []
        bodies = (batch.column("body").to_pylist() for batch in Spooled(Path(path)).batches)
        documents = (
            lengths.append(len(d.tokens)) or d.tokens for own in bodies for d in plain.documents(own)
        )
        tokens = spool_numbers(Path(path).with_name("tokens"), documents, np.int32)
        windows = [
            w for own in np.split(tokens, np.cumsum(lengths)[:-1]) for w in training_windows(own, 1024)
        ]
        print(f"{len(tokens):,} tokens in {len(windows):,} windows;", end=" ")
    print(f"{time.perf_counter() - started:.1f} s without start-up")


def measured(name: str, *command: object) -> None:
    """Private memory leaves out mapped files, which the system can drop at any time."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True)
    while process.poll() is None:
        try:
            sizes = [member.memory_info() for member in [process, *process.children(recursive=True)]]
            peak = max(peak, sum(size.rss - size.shared for size in sizes))
        except psutil.Error:
            pass
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{name} failed")
    print(
        (
            f"{name}: {time.perf_counter() - started:.1f} s, {peak / 1e9:.2f} GB private; "
            f"{process.stdout.read().strip()}"
        ),
        flush=True,
    )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        work(*sys.argv[1:])
        sys.exit()
    scratch = Path(sys.argv[3])
    scratch.mkdir(parents=True)
    recombine(sys.argv[1], int(sys.argv[2]), corpus := scratch / "articles.csv")
    print(f"{int(sys.argv[2]):,} articles, {corpus.stat().st_size / 1e9:.2f} GB", flush=True)
    for reading in ("pandas", "rows", "articles"):
        measured(reading, __file__, reading, corpus)
    measured(
        "prepare",
        "-m",
        "biasnews",
        "prepare",
        f"data.path={corpus}",
        f"output_dir={scratch}",
        "tracking=none",
    )
    measured("tokenise", __file__, "tokenise", *scratch.glob("cache/prepare-*/articles.arrow"))
