"""Self-contained HTML pages. Every value is escaped, so an article's text stays text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from biasnews.files import write_text


def write_page(path: Path, template: str, **values: Any) -> None:
    templates = Environment(
        loader=PackageLoader("biasnews.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    write_text(path, templates.get_template(template).render(values))
