"""Every answer in these tests is scripted, and none is a person's."""

import pytest
from support import start_cli

from biasnews.config import Tracking
from biasnews.files import write_json
from biasnews.study.design import Design, Item, Rules


@pytest.fixture
def make_study(tmp_path):
    def make(**rules):
        cells = [
            {"generator": model, "side": side, "run": "r"}
            for model in ("gpt2", "grover")
            for side in ("left", "right")
        ]
        defaults = {"questions": 10, "attention_checks": 1, "bias_task": "degree", "require_id": False}
        design = Design(
            seed=0,
            rules=Rules(**{**defaults, "completion_code": None, "consent": None, **rules}),
            tracking=Tracking(
                mode="none", project="p", entity=None, group=None, tags=[], upload_samples=False
            ),
            fluency=[
                Item(
                    article=str(n),
                    human=f"Pear {n} <b>fell</b>.",
                    machine=f"Plum {n} <script>x</script>.",
                    **cells[n % 4],
                )
                for n in range(24)
            ],
            bias=[
                Item(article=str(n), machine=f"Fig {n} grew.", score=(-5, 5)[n % 2], **cells[n % 4])
                for n in range(24)
            ],
        )
        write_json(tmp_path / "study" / "study.json", design.plain())
        return tmp_path / "study"

    return make


@pytest.fixture
def serve():
    """Starts `biasnews study serve`, and returns the process and its address."""
    started = []

    def start(study, port=0):
        started.append(process := start_cli("study", "serve", study, "--port", port))
        return process, process.stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()
