import shutil

import yaml
from support import cli

from biasnews.files import read_json, read_jsonl, write_json
from biasnews.report.dashboard import workspace
from biasnews.report.runs import differing_settings, find_runs, separations
from biasnews.report.terminal import column_groups


def test_every_dashboard_panel_shows_something_that_runs_log(reference):
    view = workspace("team", "biasnews", ["gltr", "openai"])
    assert '"model_name' in view._to_model().model_dump_json()  # It can be put in the form the server takes.
    panels = [panel for section in view.sections for panel in section.panels]
    shown = [getattr(panel, "metrics", None) or panel.y for panel in panels]
    names = {
        getattr(m, "name", m)
        for metrics in shown
        for m in (metrics if isinstance(metrics, list) else [metrics])
    }
    folder = reference.run.folder
    assert names <= {*read_json(folder / "metrics.json"), *read_jsonl(folder / "history.jsonl")[-1]}
    assert {"perplexity/test", "bias_shift/net", "eer/gltr", "eer/openai"} <= names


def test_a_wide_table_is_split_into_numbered_parts():
    side, shift, eer = ["side", "left", "right"], ["shift", "-5.00 [-7, -3]", "+1"], ["eer", "0.383", "0.359"]
    assert column_groups([side, shift, eer], 28) == [[side, shift, eer]]
    assert column_groups([side, shift, eer], 27) == [[["#", "1", "2"], side, shift], [["#", "1", "2"], eer]]


def test_a_dashboard_needs_a_login():
    assert "wandb login" in cli("dashboard", "--entity", "team", fails=True).stderr


def test_separation_needs_the_same_labels_settings_and_training_tokens(reference, tmp_path):
    shutil.copytree(reference.run.folder, tmp_path / "runs" / "left")
    right = shutil.copytree(reference.run.folder, tmp_path / "runs" / "right")
    config = yaml.safe_load((right / "config.yaml").read_text())
    (right / "config.yaml").write_text(yaml.safe_dump({**config, "side": "right", "output_dir": "other"}))
    assert differing_settings(find_runs(tmp_path)) == ["side"]
    assert [row["separation"] for row in separations(find_runs(tmp_path))] == [0]

    changes = {
        "metrics.json": {"training/tokens": 1},
        "stage.json": {"rests_on": ["label-other"]},
        "config.yaml": {"decoding": {"top_p": 0.5}},
    }
    for name, change in changes.items():
        original = yaml.safe_load((right / name).read_text())
        write_json(right / name, original | change)
        assert separations(find_runs(tmp_path)) == []
        write_json(right / name, original)
