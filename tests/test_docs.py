"""The manual's examples, as they stand, with tiny models and made-up articles in place of the real ones."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, made_up_body, made_up_rows, with_outlets

from biasnews.cli.arguments import EXPERIMENT_COMMANDS, parser
from biasnews.cli.plugins import shipped_config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ONLY_PARSED = re.compile(r"multi_gpu|submitit|^dashboard|^study")
"""These need GPUs, a cluster, a login or participants. Other tests run what can be run of them."""


def blocks(page, language=""):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


def examples(page):
    lines = "".join(blocks(page)).replace("\\\n", " ").splitlines()
    commands = (re.match(r"(?:torchrun .* -m )?biasnews (.*)", line) for line in lines)
    return [
        shlex.split(re.sub(r" \[[^]]*\]| \.\.\.", "", command[1]), comments=True)
        for command in commands
        if command
    ]


def write_inputs():
    tables = {
        "news.csv": with_outlets(made_up_rows(200)),
        "rated.csv": made_up_rows(60, 1000),
        "adfontes_train.csv": made_up_rows(60, 1000),
        "adfontes_test.csv": made_up_rows(20, 2000),
        "our_articles.csv": [{"text": made_up_body(seed, sentences=10)} for seed in range(3000, 3310)],
        **dict.fromkeys(["incoming.csv", "tomorrow.csv", "articles.csv"], made_up_rows(4, 4000)),
    }
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(name, index=False)
    pd.read_csv("news.csv").to_parquet("allsides.parquet")


def filled(argument, previous, tiny_roberta):
    """With a placeholder replaced by what earlier examples made."""
    if previous == "--scorer":
        return next(Path("outputs/cache").glob("scorer-*"))
    if "HASH" in argument:
        return next(Path().glob(argument.replace("HASH", "*").replace("grover-base", "grover-*")))
    return argument.replace("model:NAME", f"model:{tiny_roberta}").replace(":LABEL", ":Fake")


@pytest.fixture
def example(experiment, tiny, tiny_gpt2, tiny_roberta):
    default_reader = Path(shipped_config().evaluate.language_model)
    default_reader.parent.mkdir(exist_ok=True)
    default_reader.symlink_to(tiny_gpt2)  # A folder of that name comes before the hub.
    small = dict(override.split("=", 1) for override in tiny) | {"data.validation_share": "0.2"}
    small |= {"data.path": "news.csv", "scorer.data.path": "rated.csv"}

    def run(name, *given):
        given = [filled(a, before, tiny_roberta) for a, before in zip(given, [name, *given], strict=False)]
        if name not in EXPERIMENT_COMMANDS:
            return experiment(name, *given)
        flags = [argument for argument in given if "=" not in argument]
        own = dict(argument.split("=", 1) for argument in given if "=" in argument)
        kept = {key: own[key] for key in ("data.path", "scorer.data.path") if key in own}
        kept |= {key: "2" for key in own if key.endswith("n_trials")}
        return experiment(name, *flags, *(f"{key}={value}" for key, value in (own | small | kept).items()))

    return run


def test_the_examples_run_in_turn(example, command, capsys):
    write_inputs()
    example("run", "model=grover-base")
    last = [page for page in PAGES if page.name == "sweeps.md"]  # It ends by pruning the cache.
    for page in sorted(PAGES, key=last.count):
        for arguments in examples(page):
            if not ONLY_PARSED.search(" ".join(arguments)):
                example(*arguments)
            elif arguments[0] in EXPERIMENT_COMMANDS:
                assert "side: left" in command(arguments[0], "--cfg", "job", *filter(is_single, arguments))
            else:
                assert parser().parse_args(arguments).handler
        for code in blocks(page, "python"):
            Path("my-scorer").symlink_to(filled("DIR", "--scorer", None))
            exec(code, {})
            assert "bias_shift/net" in capsys.readouterr().out

    assert pd.read_csv("scored.csv").predicted_bias.notna().tolist() == [True] * 4
    assert set(pd.read_csv("verdicts.csv").verdict) <= {"machine", "not flagged", "too short"}
    assert pd.read_json("headlines.jsonl", lines=True).synthetic.tolist() == [True] * 4
    assert Path("outputs/report.html").is_file() and Path("ranks.html").is_file()


def is_single(argument):
    return "=" in argument and "," not in argument


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("experiments/*/README.md")], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), f"{page.name} links to {target}"
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
