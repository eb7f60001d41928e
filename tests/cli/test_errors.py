import pytest
from support import cli, made_up_rows, write_lines


@pytest.fixture(autouse=True)
def _bad_inputs(tiny_roberta, tmp_path):
    rows = made_up_rows(40)
    write_lines(tmp_path / "no_body.jsonl", [{"story": row["text"]} for row in rows])
    write_lines(tmp_path / "unrated.jsonl", [{"text": row["text"]} for row in rows])
    write_lines(tmp_path / "left.jsonl", rows[::2])
    (tmp_path / "weightless").mkdir()
    (tmp_path / "weightless" / "config.json").symlink_to(f"{tiny_roberta}/config.json")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("data.path=absent.csv", "absent.csv: no such file"),
        ("-m side=left,right scorer.data.path=absent.csv", "absent.csv: no such file"),
        ("data.path=no_body.jsonl", "no_body.jsonl: no column named body"),
        ("train.max_step=3", "train.max_step: unknown config key"),
        ("+train.max_step=3", "train.max_step: unknown config key"),
        ("side=up", "side: Input should be 'left', 'right' or 'both', not 'up'"),
        ("model=gpt3", "choose from distilgpt2, gpt2,"),
        ("model.name=nobody/nothing", "cannot reach the model 'nobody/nothing'"),
        ("tracking=online", "needs a W&B login"),
        ("scorer.path=.", "not a scorer"),
    ],
)
def test_one_message_and_no_training(tiny, tmp_path, overrides, message):
    result = cli("run", *tiny, *overrides.split(), cwd=tmp_path, env={"HF_HUB_OFFLINE": "1"}, fails=True)
    assert message in result.stderr.splitlines()[-1]
    assert (result.stderr.count("error:"), result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.glob("outputs/cache/**/scorer-*"))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("scorer.data.path=unrated.jsonl", "unrated.jsonl: no ratings or left/center/right labels"),
        (
            "data.path=left.jsonl label.sides=corpus side=right",
            "left.jsonl: no right articles in the train split",
        ),
        ("detectors.openai.model=weightless", "cannot load the model 'weightless'"),
        ("+detectors.mine._target_=nowhere.Mine", "detectors.mine: cannot import"),
    ],
)
def test_a_job_checks_its_inputs_before_any_training(experiment, tiny, tmp_path, overrides, message):
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        experiment("run", *tiny, *overrides.split())
    assert not list(tmp_path.glob("outputs/cache/**/scorer-*"))
