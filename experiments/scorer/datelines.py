"""How far a dateline moves a score: `python datelines.py SCORER FILE [ARTICLES]`."""

import sys
from pathlib import Path

import numpy as np

from biasnews.config import Layout
from biasnews.data.columns import read_tables
from biasnews.models.scorer import BiasScorer
from biasnews.runtime.hardware import AUTO, make_compute, resolve_hardware

DATELINES = ("(CNN) ", "WASHINGTON (CNN) — ", "Fox News - ", "Fox News\n")

if __name__ == "__main__":
    scorer = BiasScorer(Path(sys.argv[1]), make_compute(resolve_hardware(AUTO)))
    bodies = [body for table in read_tables([sys.argv[2]], Layout()) for body in table.bodies() if body]
    bodies = bodies[: int(sys.argv[3]) if len(sys.argv) > 3 else None]
    for dateline in DATELINES:
        # The same text gets the same score, so only those that the scorer would read differently are scored.
        differing = [body for body in bodies if scorer.anonymise(dateline + body) != scorer.anonymise(body)]
        moves = np.abs([scorer([dateline + body]) - scorer([body]) for body in differing] or [0])
        print(f"{dateline!r}: {len(differing)} of {len(bodies)} moved, by at most {moves.max():.2f}")
