"""Pin a model name to exact weights, without importing torch."""

from functools import cache
from pathlib import Path

lazy from huggingface_hub import hf_hub_download, try_to_load_from_cache

from biasnews.errors import UserError, first_line
from biasnews.files import folder_digest

MODEL_KEYS = ("model", "observer")
"""The settings of a detector that name a model."""


def pinned_name(name: str) -> str:
    """A name that means the same weights from anywhere: `owner/model@commit`, or a folder's full path."""
    revision = hub_revision(name)
    return f"{repository(name)}@{revision}" if revision else str(Path(name).absolute())


def repository(name: str) -> str:
    return name if Path(name).is_dir() else name.partition("@")[0]


def model_identity(name: str) -> str:
    """What decides a model's output: its Hub commit, or the content of its folder."""
    return hub_revision(name) or folder_digest(Path(name))


@cache
def hub_revision(name: str) -> str | None:
    """None for a folder. A downloaded commit wins over a newer one, so an upstream push changes no result."""
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise UserError(f"{name}: not a Hugging Face model folder, since it has no config.json")
        return None

    try:
        place, revision = repository(name), name.partition("@")[2] or None
        cached = try_to_load_from_cache(place, "config.json", revision=revision)
        config = (
            cached if isinstance(cached, str) else hf_hub_download(place, "config.json", revision=revision)
        )
    except Exception as error:  # The Hub client raises unrelated types for names, access and the network.
        raise UserError(
            f"cannot reach the model {name!r}: it is not a folder, and the Hugging Face Hub did not serve "
            f"it ({first_line(error)})"
        ) from error
    return Path(config).parent.name
