import shutil

import pytest
from support import made_up_rows, make_plan, write_lines

STAGES = ["corpus", "rated", "scorer", "label", "finetune", "control", "base_perplexity", "generate", "run"]


def changed(first, second):
    return " ".join(name for name in STAGES if getattr(first, name).key != getattr(second, name).key)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (
            "hardware.devices=2 hardware.strategy=fsdp hardware.micro_batch_tokens=9 hardware.sample_batch=9",
            "",
        ),
        ("tracking=offline output_dir=elsewhere hardware.activation_checkpointing=true", ""),
        ("side=right", "finetune generate run"),
        ("train.max_steps=9", "finetune generate run"),
        ("seed=1", "finetune control generate run"),
        ("decoding.top_p=0.5", "control generate run"),
        ("detectors.openai.machine_label=Real", "run"),
        ("data.split_seed=1", "corpus label finetune control base_perplexity generate run"),
        ("scorer.seed=1", "scorer label finetune control base_perplexity generate run"),
        ("hardware.precision=bf16", "scorer label finetune control base_perplexity generate run"),
    ],
)
def test_a_key_changes_exactly_when_the_result_can(tiny, overrides, expected):
    assert changed(make_plan(*tiny), make_plan(*tiny, *overrides.split())) == expected


def test_keys_follow_content_and_not_names(tiny, tiny_gpt2, tmp_path):
    news, model = (
        write_lines(tmp_path / "copy.jsonl", made_up_rows(90)),
        shutil.copytree(tiny_gpt2, tmp_path / "m"),
    )
    copies = [f"data.path={news}", f"model.name={model}"]
    assert changed(make_plan(*tiny), make_plan(*tiny, *copies)) == ""
    (model / "config.json").write_text((model / "config.json").read_text() + " ")
    assert changed(make_plan(*tiny), make_plan(*tiny, *copies)).startswith("finetune control")
    write_lines(news, made_up_rows(91))
    assert changed(make_plan(*tiny), make_plan(*tiny, *copies)).startswith("corpus label")
