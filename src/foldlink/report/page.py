"""report.html: one page that needs no network."""

from collections.abc import Mapping
from typing import Any

import jinja2

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink.plan.mapping import MappedRow

_MOST_ROWS = 500  # crosslinks.csv has them all.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_report(
    result: Mapping[str, Any], rows: list[MappedRow], best: Mapping[Site, Floats]
) -> bytes:
    """Show the content of result.json, and the crosslinks as measured in the best model."""
    shown = sorted(rows, key=lambda row: row.link is None)[:_MOST_ROWS]
    links = [(row, row.link.length(best) if row.link else None) for row in shown]
    longest = max((max(d, row.link.max_distance) for row, d in links if row.link and d), default=1)
    page = _TEMPLATES.get_template("report.html.jinja")
    return page.render(**result, links=links, all_rows=len(rows), longest=longest).encode()
