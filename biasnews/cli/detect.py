"""`biasnews detect`: a score for every row and, once calibrated on human articles, a verdict."""

import pkgutil
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from biasnews.cli.grading import machine_labels
from biasnews.cli.plugins import allow_local_plugins, detector_factories, shipped_config
from biasnews.cli.rows import (
    chosen_compute,
    for_each_text,
    read_bodies,
    read_tables,
    reasons,
    with_columns,
    write_output,
)
from biasnews.data.matching import first_words, normalise
from biasnews.detectors.base import Detector
from biasnews.detectors.calibration import LENGTHS, Calibration, length_for, supported_lengths
from biasnews.detectors.fitting import Head
from biasnews.detectors.panel import FUSION
from biasnews.detectors.saved import DetectorCard, can_save, fused
from biasnews.errors import UserError
from biasnews.files import replacing_folder
from biasnews.models.compute import Compute
from biasnews.progress import note
lazy from biasnews.models.token_statistics import shared_reader
lazy from biasnews.report.ranks import write_rank_page

_PAGE_ROWS = 200

Score = Callable[[Sequence[str]], list[Any]]


class ChosenDetector:
    """What a user names: shipped detectors, a saved one, a class, or a classifier with its machine label."""

    def __init__(self, name: str, machine_label: str | None = None) -> None:
        shipped = shipped_config().detectors
        self.saved = Path(name) if Path(name).is_dir() and not machine_label and name not in shipped else None
        if self.saved:
            self.card = DetectorCard.read(self.saved)
        else:
            self.card = DetectorCard(members=_named_specs(name, machine_label, shipped))

    def members(self, compute: Compute) -> dict[str, Any]:
        if self.saved:
            return self.card.load(self.saved, compute)
        return {name: build(compute=compute) for name, build in detector_factories(self.card.members).items()}

    def scorer(self, members: dict[str, Detector]) -> Score:
        return partial(for_each_text, "detect", _single_score(fused(members, self.card.head), self.card))

    def columns(self, score: Score, texts: Sequence[str]) -> dict[str, list[Any]]:
        calibration = self.card.calibration
        return _verdicts(score, texts, calibration) if calibration else {"score": score(texts)}

    def save(self, folder: Path) -> None:
        learnt = {path.name: path for path in self.saved.iterdir() if path.is_dir()} if self.saved else {}
        with replacing_folder(folder) as scratch:
            self.card.save(scratch, learnt)
        note(f"saved the detector as {folder}")


def detect(options: Namespace) -> None:
    rows, bodies = read_bodies(options.files, options)
    texts, chosen = list(map(normalise, bodies)), ChosenDetector(options.detector, options.machine_label)
    humans = [normalise(body) for body in read_bodies(options.calibrate, options)[1]]
    lengths = _check_request(options, chosen.card, humans)

    members = chosen.members(compute := chosen_compute(options))
    if options.fit:
        head = _fitted_head(fused(members, None), options)
        chosen.card = DetectorCard(members=chosen.card.members, head=head)
    score = chosen.scorer(members)
    if options.calibrate:
        wanted = lengths if options.save else {length_for(text, lengths) or lengths[0] for text in texts}
        calibration = Calibration.of(score, humans, options.false_alarms or 0.01, wanted)
        chosen.card = chosen.card.model_copy(update={"calibration": calibration})
    if options.save:
        chosen.save(options.save)

    columns = chosen.columns(score, texts)
    write_output(options.out, with_columns(rows, **columns, reason=reasons(columns["score"])))
    if options.page:
        _write_page(options.page, texts, columns, compute)


def _named_specs(name: str, machine_label: str | None, shipped: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if machine_label:
        return {"classifier": {**shipped["openai"], "model": name, "machine_label": machine_label}}
    ready = [
        key for key, spec in shipped.items() if not spec.get("learns") and ".nulls." not in spec["_target_"]
    ]
    names = ready if name == FUSION else name.split("+")
    for key in names:
        if shipped.get(key, {}).get("learns"):
            raise UserError(
                f"{key} must be trained first: run `biasnews bench-detectors`, and give "
                f"detectors/{name} in the folder that it prints"
            )
    if shipped.keys() >= set(names):
        return {key: shipped[key] for key in names}
    try:
        allow_local_plugins()
        if "." in name and callable(pkgutil.resolve_name(name)):
            return {"own": {"_target_": name}}
    except (ImportError, AttributeError, ValueError) as error:
        note(f"{name} cannot be imported: {error}")
    raise UserError(
        f"unknown detector {name!r}; choose from {', '.join(ready)}, or give a saved detector's "
        "folder, a class as module.Name, or a classifier with --machine-label"
    )


def _check_request(options: Namespace, card: DetectorCard, humans: Sequence[str]) -> list[int]:
    """Refuse what cannot be done before any model is loaded. Returns the lengths that can be calibrated."""
    if options.save and options.save.exists():
        raise UserError(f"{options.save}: already exists; choose a new folder")
    if options.save and not can_save(card.members):
        raise UserError("a detector of your own cannot be saved, since loading it would run its code")
    if options.page and options.page.suffix.lower() != ".html":
        raise UserError(f"{options.page}: the page's name must end in .html")
    if options.false_alarms is not None and not (options.calibrate and 0 < options.false_alarms < 1):
        raise UserError(
            "--false-alarms takes a share such as 0.01, and needs --calibrate FILE of human articles"
        )
    if not options.calibrate:
        return []
    return supported_lengths(humans, options.false_alarms or 0.01, ", ".join(options.calibrate))


def _fitted_head(features: Detector, options: Namespace) -> Head:
    tables = read_tables([options.fit], options)
    texts = [normalise(body) for table in tables for body in table.bodies()]
    labels = [label for table in tables for label in machine_labels(table)]
    labels = [label for label, text in zip(labels, texts, strict=True) if text]
    if len(set(labels)) < 2:
        raise UserError(f"{options.fit}: needs both human and machine texts to fit on")
    values = np.array(for_each_text("fit", features, [text for text in texts if text]))
    return Head.fit(values.reshape(len(labels), -1), labels)


def _single_score(detector: Detector, card: DetectorCard) -> Detector:
    if detector(["Scores or features?"]).ndim == 1:
        return detector
    if list(card.members) != ["gltr"]:
        raise UserError("this detector must be fitted: give --fit FILE, of other texts with a `label` column")
    note("without --fit, gltr's score is the share of tokens that rank in the top 10")
    return lambda texts: detector(texts)[:, 0]


def _verdicts(score: Score, texts: Sequence[str], calibration: Calibration) -> dict[str, list[Any]]:
    lengths = [length_for(text, calibration.thresholds) for text in texts]
    scores = score([first_words(text, n) if n else text for text, n in zip(texts, lengths, strict=True)])
    thresholds = [calibration.thresholds[n] if n else None for n in lengths]
    verdicts = [
        "too short" if limit is None or value is None else "machine" if value > limit else "not flagged"
        for value, limit in zip(scores, thresholds, strict=True)
    ]
    note(
        f"flagged {verdicts.count('machine'):,} of {len(texts):,} texts at a false-alarm rate of "
        f"{calibration.false_alarms:g}; {verdicts.count('too short'):,} have under {LENGTHS[0]} words"
    )
    return {"score": scores, "words_read": lengths, "threshold": thresholds, "verdict": verdicts}


def _write_page(path: Path, texts: Sequence[str], columns: dict[str, list[Any]], compute: Compute) -> None:
    reader = shared_reader(shipped_config().evaluate.language_model, 1024, compute)
    scored = [row for row, value in enumerate(columns["score"]) if value is not None]
    shown = sorted(scored, key=lambda row: -columns["score"][row])[:_PAGE_ROWS]
    entries = [
        {"row": row + 1, "text": texts[row], **{k: v[row] for k, v in columns.items()}} for row in shown
    ]
    write_rank_page(path, reader, entries, len(texts))
    note(f"wrote {len(shown):,} texts, highest score first, to {path}")
