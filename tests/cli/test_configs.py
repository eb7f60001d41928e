import shutil
import sys

import pytest
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from support import ROOT, cli

from biasnews.cli.plugins import detector_factories
from biasnews.config import Config, validated

CHOICES = sorted(f"{path.parent.name}={path.stem}" for path in (ROOT / "conf").glob("*/*.yaml"))


def composed(*overrides):
    with initialize_config_module("biasnews.conf", version_base="1.3"):
        return compose("config", list(overrides), return_hydra_config=True)


def settings(config):
    job = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
    return validated(Config, OmegaConf.to_container(job, resolve=True))


@pytest.mark.parametrize("choice", CHOICES)
def test_every_shipped_config_composes_and_validates(choice):
    config = composed(choice)
    assert detector_factories(settings(config).detectors)
    for key, values in (config.hydra.sweeper.params or {}).items():
        for value in ["0.1"] if "(" in values else values.split(","):
            assert settings(composed(choice, f"{key}={value}")).model.name


def test_a_wheel_composes_every_experiment_from_an_empty_folder(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "outputs", "build", "*.egg-info"))
    cli("-m", "pip", "install", "--no-deps", "--target", site, source, program=[sys.executable])
    empty.mkdir()

    def listing(folder, pattern):
        return sorted(path.relative_to(folder) for path in folder.rglob(pattern))

    assert listing(site / "biasnews" / "conf", "*.yaml") == listing(ROOT / "conf", "*.yaml")
    assert set(listing(ROOT / "biasnews", "*.py")) <= set(listing(site / "biasnews", "*.py"))
    for choice in (choice for choice in CHOICES if choice.startswith("experiment=")):
        options = {"program": [site / "bin" / "biasnews"], "env": {"PYTHONPATH": str(site)}, "cwd": empty}
        assert settings(OmegaConf.create(cli("run", choice, "--cfg", "job", **options).stdout)) == settings(
            composed(choice)
        )
    assert not list(empty.iterdir())
