"""What participants answered: Table 5, and how well they saw the slant."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from biasnews.articles import leaning_of
from biasnews.data.tables import Row
from biasnews.metrics.intervals import Estimate, bootstrap
from biasnews.report.sections import Section
from biasnews.report.tables import Table, with_interval
from biasnews.study.answers import Answers
from biasnews.study.design import Design

_GROUPS = {"native": (1,), "non-native": (0,), "all": (0, 1)}
_BIAS_FIGURES = {
    "saw_bias": "saw a bias",
    "agreed": "agreed with the scorer, counting can't say",
    "agreed_when_sure": "agreed, leaving out can't say",
}
_ANSWER_COLUMNS = [
    "participant",
    "counted",
    "native",
    "degree",
    "position",
    "task",
    "check",
    "generator",
    "side",
    "run",
    "article",
    "answer",
    "correct",
    "score",
    "seconds",
]


def clustered_share(flags: pd.Series, participants: pd.Series) -> Estimate:
    """One person's answers go together, so the bootstrap draws people. One person gives no interval."""
    totals = flags.astype(float).groupby(participants).agg(["sum", "size"]).to_numpy()
    estimate = bootstrap(lambda rows: rows[:, 0].sum() / rows[:, 1].sum(), totals)
    return estimate if len(totals) > 1 else Estimate(estimate.value, 0.0, 1.0)


@dataclass(frozen=True)
class Results:
    design: Design
    trials: pd.DataFrame
    """Every trial, answered or not. `counted` marks those of the participants in the figures."""

    @classmethod
    def read(cls, folder: Path, keep_inattentive: bool = False) -> Results | None:
        design = Design.read(folder)
        if not (rows := Answers(folder).everything()):
            return None
        trials = pd.DataFrame(_described(row, design) for row in rows)
        finished = trials.answer.notna().groupby(trials.participant).transform("all")
        attentive = (
            (~trials.check | trials.correct | trials.answer.isna())
            .groupby(trials.participant)
            .transform("all")
        )
        return cls(
            design,
            trials.assign(
                finished=finished, attentive=attentive, counted=finished & (attentive | keep_inattentive)
            ),
        )

    def answers(self) -> list[Row]:
        """Without platform ids, so that the file can be shared."""
        return _records(self.trials.dropna(subset="answer").reindex(columns=_ANSWER_COLUMNS))

    def participants(self) -> list[Row]:
        """For paying people."""
        people = self.trials.assign(
            seconds=self.trials.groupby("participant").seconds.transform("sum").round(1)
        )
        people = people.drop_duplicates("participant").assign(
            code=self.design.rules.completion_code or people.code
        )
        return _records(
            people[
                [
                    "participant",
                    "platform_id",
                    "code",
                    "native",
                    "degree",
                    "finished",
                    "attentive",
                    "counted",
                    "seconds",
                ]
            ]
        )

    @cached_property
    def metrics(self) -> dict[str, float]:
        people = self.trials.drop_duplicates("participant")
        metrics: dict[str, float] = {
            "study/started": len(people),
            **{f"study/{k}": int(people[k].sum()) for k in ("finished", "counted")},
        }
        shown = self.trials[self.trials.counted & ~self.trials.check]
        for generator in self._generators():
            own = shown if generator == "all" else shown[shown.generator == generator]
            pairs, judged = own[own.task == "fluency"], own[own.task == "bias"]
            sure = judged[judged.answer != "unsure"]
            flags = {
                f"fooled/{generator}/{name}": ~pairs.correct[pairs.native.isin(values)]
                for name, values in _GROUPS.items()
            }
            flags[f"saw_bias/{generator}"] = judged.answer != "unsure"
            flags[f"agreed/{generator}"], flags[f"agreed_when_sure/{generator}"] = (
                judged.correct,
                sure.correct,
            )
            for name, column in flags.items():
                if len(column):
                    who = shown.participant[column.index]
                    metrics.update(
                        {
                            **clustered_share(column, who).named(f"study/{name}"),
                            f"study/{name}_people": who.nunique(),
                        }
                    )
        return metrics

    def _generators(self) -> list[str]:
        return [*sorted({item.generator for item in self.design.fluency}), "all"]

    def section(self) -> Section:
        metrics = self.metrics

        def cell(key: str) -> str:
            return with_interval(metrics, f"study/{key}", ".2f")

        def people(keys: dict[str, str]) -> list[str]:
            return [
                f"{heading} ({metrics.get(f'study/{key}_people', 0)} people)" for heading, key in keys.items()
            ]

        fluency = Table(
            "table_5",
            "Table 5: the share of pairs in which the machine text was taken for the human one",
            ["generator", *people({name: f"fooled/all/{name}" for name in _GROUPS})],
            [
                [generator, *(cell(f"fooled/{generator}/{name}") for name in _GROUPS)]
                for generator in self._generators()
            ],
            "0.5 is guessing. The paper has 0.49 for GPT-2 and 0.46 for GROVER, from 80 people.",
        )
        bias = Table(
            "study_bias",
            "Bias in machine-written excerpts, as people saw it",
            ["generator", *people({heading: f"{key}/all" for key, heading in _BIAS_FIGURES.items()})],
            [
                [generator, *(cell(f"{key}/{generator}") for key in _BIAS_FIGURES)]
                for generator in self._generators()
            ],
            "In the paper, 24 people saw a bias 92% of the time, and agreed with its scorer 63% of the time.",
        )
        started, finished, counted = (metrics[f"study/{key}"] for key in ("started", "finished", "counted"))
        intro = (
            f"{started} participants began, {finished} finished, and {counted} count, after "
            "attention checks. "
            "Intervals resample participants."
        )
        return Section(
            "Human study", intro, [fluency, bias] if cell("saw_bias/all") else [fluency] if counted else []
        )


def _described(trial: Row, design: Design) -> Row:
    """`correct` means that the human text was picked, the scorer's side was named, or a check was obeyed."""
    if trial["item"] is None:
        return {**trial, "check": True, "correct": trial["answer"] == trial["key"]}
    item = design.items(trial["task"])[trial["item"]]
    wanted = trial["key"] if item.score is None else leaning_of(item.score)
    return {**trial, **item.plain("human", "machine"), "check": False, "correct": trial["answer"] == wanted}


def _records(frame: pd.DataFrame) -> list[Row]:
    return frame.astype(object).replace({np.nan: None}).to_dict("records")
