"""A W&B workspace for comparing runs."""

from collections.abc import Sequence
from typing import Any

lazy import wandb_workspaces.reports.v2 as panels
lazy import wandb_workspaces.workspaces as views


def workspace(entity: str, project: str, detectors: Sequence[str]) -> Any:
    def by_side_and_size(metric: str) -> list[Any]:
        figure = panels.SummaryMetric(metric)
        return [
            panels.BarPlot(title=f"{metric} by side", metrics=[figure], groupby=panels.Config("side")),
            panels.BarPlot(title=f"{metric} by model and side", metrics=[figure]),
            panels.ScatterPlot(
                title=f"{metric} by size", x=panels.Config("parameters"), y=figure, log_x=True
            ),
        ]

    figures = {
        "Perplexity": ["perplexity/test", "perplexity/base"],
        "Bias shift": ["bias_shift/net", "bias_shift/mean"],
        "Detection": [f"eer/{name}" for name in detectors],
    }
    sections = {
        name: [p for metric in metrics for p in by_side_and_size(metric)] for name, metrics in figures.items()
    }
    curves = ("train/loss", "validation/perplexity", "train/learning_rate", "train/tokens_per_s")
    sections["Training"] = [panels.LinePlot(title=curve, x="step", y=[curve]) for curve in curves]
    return views.Workspace(
        entity=entity,
        project=project,
        name="biasnews: sides and sizes",
        sections=[views.Section(name=name, panels=shown, is_open=True) for name, shown in sections.items()],
        runset_settings=views.RunsetSettings(
            filters=views.And(views.Metric("JobType") == "run"),
            groupby=[views.Config("model_name"), views.Config("side")],
        ),
    )
