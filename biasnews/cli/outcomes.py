"""How jobs ended, told to the user."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from biasnews.errors import UserError
from biasnews.files import read_json
from biasnews.report.terminal import print_results


@dataclass(frozen=True)
class Outcome:
    name: str
    overrides: str
    folder: str | None = None
    failure: str | None = None


def objective(outcome: Outcome) -> float:
    """A search sees validation perplexity only, so it cannot tune on the test split. A failure is worst."""
    if outcome.folder is None:
        return float("inf")
    metrics = read_json(Path(outcome.folder) / "metrics.json")
    if "perplexity/validation" not in metrics:
        raise UserError("a search needs validation articles; raise data.validation_share")
    return float(metrics["perplexity/validation"])


def announce(outcomes: Sequence[Outcome]) -> None:
    """Print the results, then fail with each distinct cause once."""
    if os.environ.get("RANK", "0") == "0":
        print_results({Path(outcome.folder): outcome.overrides for outcome in outcomes if outcome.folder})
    causes = defaultdict(list)
    for outcome in outcomes:
        if outcome.failure:
            causes[outcome.failure].append(outcome.name)
    failed = sum(map(len, causes.values()))
    if len(causes) == 1 and failed == len(outcomes):
        raise UserError(*causes)
    if causes:
        listing = "".join(f"\n  {'; '.join(names)}\n    {cause}" for cause, names in causes.items())
        raise UserError(
            f"{failed} of {len(outcomes)} jobs failed; tracebacks are in output_dir's logs/{listing}"
        )
