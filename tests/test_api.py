import pandas as pd
import pytest
import yaml
from support import made_up_rows, read_rows, results_of, write_lines

from biasnews import api


@pytest.fixture
def news(tmp_path):
    return write_lines(
        tmp_path / "news.jsonl", [*made_up_rows(5), {"id": "blank", "title": "No text", "text": " "}]
    )


def test_articles_load_with_every_row_and_the_options_of_a_run(news):
    articles = api.load_articles(news, columns={"headline": "id"})
    assert articles.headline.tolist() == ["a0", "a1", "a2", "a3", "a4", "blank"]
    assert articles.bias[:2].tolist() == [-8.5, 9.5]
    with pytest.raises(api.UserError, match="colums: unknown"):
        api.load_articles(news, colums={})


def test_scores_are_those_of_the_command_and_keep_the_frames_index(news, reference, command, tmp_path):
    command("score", news, "--scorer", reference.scorer.folder, "--precision", "fp32", "-o", "out.jsonl")
    expected, articles = (
        pd.DataFrame(read_rows(tmp_path / "out.jsonl")),
        api.load_articles(news).set_index("id"),
    )
    found = api.score(articles, reference.scorer.folder, precision="fp32")
    pd.testing.assert_frame_equal(found, expected.set_index("id")[found.columns])
    assert found.predicted_bias.isna().tolist() == [False] * 5 + [True]
    assert len(api.score("One text, not its letters.", reference.scorer.folder)) == 1
    with pytest.raises(api.UserError, match="no column named body"):
        api.score(expected, reference.scorer.folder)


def test_detection_is_that_of_the_command(news, reference, command, tmp_path):
    saved = reference.run.folder / "detectors" / "gltr"
    command("detect", news, "--detector", saved, "-o", "out.jsonl")
    texts = [row["text"] for row in made_up_rows(5)]
    found = api.detect(iter([*texts, None]), saved)
    pd.testing.assert_series_equal(found.score, pd.DataFrame(read_rows(tmp_path / "out.jsonl")).score)


def test_runs_load_with_all_their_metrics(reference):
    run, metrics = (
        api.load_runs(reference.store.root).loc[reference.run.name],
        results_of(reference.run.folder),
    )
    assert run[list(metrics)].to_dict() == metrics
    assert (run.side, run.seed) == ("left", 0)


def test_exported_models_have_cards_with_their_data_and_figures_but_no_local_path(reference):
    for folder, results, data, key in (
        (reference.run.folder / "model", reference.run.folder, "news.jsonl", "bias_shift/net"),
        (reference.scorer.folder, reference.scorer.folder, "rated.jsonl", "scorer/mae"),
    ):
        card, metrics = (folder / "README.md").read_text(), results_of(results)
        assert yaml.safe_load(card.split("---\n")[1])["tags"] == ["biasnews"]
        assert f"`{data}`" in card and "## Intended use" in card
        assert f"| `{key}` | {metrics[key]:.3f} | {metrics[key + '_low']:.3f} to" in card
        assert str(reference.store.root.parent) not in card
