"""Copy what holds no article text and no weights from a reported sweep: `record.py OUTPUT_DIR FOLDER`."""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd

DETECTORS = Path(__file__).parent / "detectors"
FIGURES = ("figure_3_g*.png", "figure_4.png", "shift_by_size.png", "validation_perplexity.png")


def copy(source: Path, patterns: tuple[str, ...], target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for pattern in patterns:
        for path in source.glob(pattern):
            shutil.copyfile(path, target / path.name)


if __name__ == "__main__":
    outputs, record = map(Path, sys.argv[1:])
    for run in outputs.glob("runs/*"):
        copy(run, ("config.yaml", "metrics.json"), record / re.sub(r"-s\d+-\w+$", "", run.name))
    copy(outputs / "report_files", FIGURES, record / "figures")
    for bench in outputs.glob("benches/*"):
        copy(bench, ("bench.yaml",), DETECTORS)
        copy(outputs / "report_files", ("errors_excerpt.png",), DETECTORS)
        for name in ("table", "false_alarms"):
            rows = pd.read_json(bench / f"{name}.jsonl", lines=True)
            rows.round(4).to_csv(DETECTORS / f"{name}.csv", index=False)
