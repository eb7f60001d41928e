"""Build what a config names with `_target_`, to pass down to layers that know nothing of Hydra."""

import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import OmegaConf

from biasnews.config import Config, validated
from biasnews.errors import UserError, first_line
lazy from biasnews.detectors.base import DetectorFactory


def allow_local_plugins() -> None:
    """Let a `_target_` name a file in the current folder. It is searched last, so it shadows nothing."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def detector_factories(specs: Mapping[str, Mapping[str, Any]]) -> dict[str, DetectorFactory]:
    factories = {}
    for name, spec in specs.items():
        try:
            factories[name] = instantiate(
                {key: value for key, value in spec.items() if key != "learns"},
                _partial_=True,
                _convert_="all",
            )
            inspect.signature(factories[name].func).bind(**factories[name].keywords, compute=None)
        except (InstantiationException, TypeError) as error:
            raise UserError(f"detectors.{name}: {first_line(error)}") from error
    return factories


def shipped_config(*overrides: str) -> Config:
    with initialize_config_module("biasnews.conf", version_base="1.3"):
        return validated(Config, OmegaConf.to_container(compose("config", list(overrides)), resolve=True))
