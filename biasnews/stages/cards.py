"""Model cards: the `README.md` that goes with exported weights, in the form that the Hub shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from biasnews import __version__
from biasnews.config import Config, Source
from biasnews.files import write_text

_GENERATOR_FIGURES = (
    "training/",
    "perplexity/",
    "bias_shift/mean",
    "bias_shift/net",
    "judge_shift/net",
    "eer/",
)
_GENERATOR_USE = """\
It is for measuring how far a language model can be slanted, and for testing detectors. Publishing its text,
targeting readers with it and tuning it to evade a detector are out of scope. It invents facts and quotations
about real people, and may repeat its training articles, which belong to their publishers. Mark whatever it
writes as machine-written."""
_SCORER_USE = """\
It is for comparing groups of English news texts on the US scale of left and right. It cannot judge one
article, an author or an outlet, and it responds to topic and house style as well as to slant. Load it
with `biasnews score --scorer FOLDER`: the encoder in this folder gives no score by itself."""


def write_generator_card(folder: Path, config: Config, metrics: Mapping[str, float]) -> None:
    sides = " and ".join(config.side.leanings)
    summary = (
        f"`{_named(config.model.name)}`, fine-tuned with seed {config.seed} on {sides}-leaning articles from "
        f"{_files(config.data)}."
    )
    if config.model.fielded:
        summary += " It reads and writes metadata fields, as GROVER does."
    figures = {key: value for key, value in metrics.items() if key.startswith(_GENERATOR_FIGURES)}
    header = {"pipeline_tag": "text-generation", "library_name": "transformers"}
    _write(folder, f"{config.model.label}, tuned {sides}", header, [summary, _GENERATOR_USE], figures)


def write_scorer_card(folder: Path, config: Config, metrics: Mapping[str, float]) -> None:
    source = config.scorer.data if config.scorer.data.path else config.data
    summary = (
        f"`{_named(config.scorer.model)}` and a word model, trained on {_files(source)} to score text from "
        "-42 (left) to +42 (right)."
    )
    if not metrics["scorer/calibrated"]:
        summary += " It learnt from classes only, so its scale is not calibrated."
    figures = {key: value for key, value in metrics.items() if key.startswith("scorer/")}
    _write(folder, "A bias scorer", {}, [summary, _SCORER_USE], figures)


def _named(name: str) -> str:
    """A card may be published, so a local path gives only its last part."""
    is_local = Path(name).expanduser().exists() or "*" in name
    return (Path(name).absolute().name if is_local else name).replace("`", "'")


def _files(source: Source) -> str:
    return ", ".join(f"`{_named(path)}`" for path in source.path or [])


def _write(
    folder: Path, title: str, header: Mapping[str, str], texts: Sequence[str], figures: Mapping[str, float]
) -> None:
    rows = [
        f"| `{key}` | {value:,.{0 if value == round(value) else 3}f} | "
        + (
            f"{figures[f'{key}_low']:.3f} to {figures[f'{key}_high']:.3f} |"
            if f"{key}_low" in figures
            else "|"
        )
        for key, value in figures.items()
        if not key.endswith(("_low", "_high"))
    ]
    parts = [
        f"---\n{yaml.safe_dump({**header, 'language': 'en', 'tags': ['biasnews']})}---",
        f"# {title}",
        f"{texts[0]} Made with biasnews {__version__}.",
        "## Intended use",
        texts[1],
        "## Figures",
        "\n".join(["| Figure | Value | 95% interval |", "|---|---|---|", *rows]),
    ]
    write_text(folder / "README.md", "\n\n".join(parts) + "\n")
