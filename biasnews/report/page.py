"""Write the report: one page that works offline, and a folder of its tables and figures."""

import base64
import hashlib
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from biasnews import __version__
from biasnews.progress import progress_bar
from biasnews.report.bench import Bench
from biasnews.report.export import export
from biasnews.report.figures import Plot
from biasnews.report.findings import findings
from biasnews.report.html import write_page
from biasnews.report.runs import Run
from biasnews.report.sections import Section

FILES = "report_files"


def write_report(
    folder: Path, runs: Sequence[Run], benches: Sequence[Bench], sections: Sequence[Section]
) -> dict[str, Path]:
    """Writes `report.html` in the folder, and returns the figures' PNG files by name."""
    with progress_bar("report", len(sections), "section") as bar:
        for section in sections:
            export([*section.items, *section.exported_only], folder / FILES)
            bar.update()
    images = {
        i.name: folder / FILES / f"{i.name}.png" for s in sections for i in s.items if isinstance(i, Plot)
    }
    script = (Path(__file__).parent / "templates" / "browse.js").read_text(encoding="utf-8")
    results = [*(run.folder for run in runs), *(bench.folder for bench in benches)]
    write_page(
        folder / "report.html",
        "report.html",
        findings=findings(runs, benches),
        sections=[
            (s, [(kind.__name__, list(items)) for kind, items in groupby(s.items, type)]) for s in sections
        ],
        images={name: base64.b64encode(path.read_bytes()).decode() for name, path in images.items()},
        commands=[(result / "command.txt").read_text(encoding="utf-8").strip() for result in results],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
        files=FILES,
    )
    return images
