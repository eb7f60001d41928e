"""Self-contained HTML pages. Every value is escaped, so an article's text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from biasnews.files import write_text


@cache
def _templates(package: str) -> Environment:
    return Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )


def render(package: str, template: str, **values: Any) -> str:
    return _templates(package).get_template(template).render(values)


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, render("biasnews.report", template, **values))
