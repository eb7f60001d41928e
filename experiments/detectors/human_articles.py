"""Two files of human articles that a bench never used: `python human_articles.py OUTPUT_DIR FILE`.

They are cut to random lengths, so that one check covers short and long texts.
"""

import random
import sys
from pathlib import Path

from biasnews.config import Layout
from biasnews.data.reader import read_articles
from biasnews.files import read_jsonl, write_jsonl

CALIBRATION, FRESH = 600, 1200

if __name__ == "__main__":
    used = {
        row["id"]
        for path in Path(sys.argv[1]).glob("cache/bench_texts-*/pairs.jsonl")
        for row in read_jsonl(path)
    }
    articles = [entry.article for entry in read_articles([sys.argv[2]], Layout())]
    bodies = sorted({article["body"] for article in articles if article["id"] not in used})
    chance = random.Random(0)
    texts = [
        " ".join(body.split()[: chance.randint(50, 199)])
        for body in chance.sample(bodies, CALIBRATION + FRESH)
    ]
    write_jsonl(Path("calibration.jsonl"), ({"text": text} for text in texts[:CALIBRATION]))
    write_jsonl(Path("fresh.jsonl"), ({"text": text} for text in texts[CALIBRATION:]))
