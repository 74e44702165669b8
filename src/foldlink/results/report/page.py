"""report.html: one page that needs no network."""

import base64
import functools
import hashlib
from importlib import resources
from typing import Any

import jinja2

from foldlink.crosslinks.mapping import MappedRow
from foldlink.formats.tables.writer import site_cells
from foldlink.results.links import most_telling
from foldlink.results.outcome import Outcome, table_names
from foldlink.results.ranking import format_probability, ranking_columns
from foldlink.results.report import figures
from foldlink.results.report.viewer import viewer_data
from foldlink.results.result import Result
from foldlink.results.verdict import overall_grade

_MAX_ROWS = 500  # crosslinks.csv has them all.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["probability"] = format_probability


def render(template: str, result: Result, **values: Any) -> str:
    """Fill a template with a result, its ranking, the viewer's script and further `values`."""
    script, script_hash = _script()
    return _TEMPLATES.get_template(template).render(
        result=result,
        ranking=ranking_columns(result),
        overall_grade=overall_grade(result),
        script=script,
        # A page runs this script and no other, whatever text reaches it.
        script_hash=script_hash,
        **values,
    )


def render_report(outcome: Outcome) -> bytes:
    """Return the content of report.html."""
    links = outcome.best_links
    page = render(
        "report.html.jinja",
        outcome.result,
        data=viewer_data(outcome.result, outcome.models, outcome.links, outcome.folded),
        chains=list(map(figures.chain_plots, outcome.folded)),
        link_map=links and figures.link_map(outcome.models[0], links),
        histograms=figures.histograms(links, is_complex=outcome.result.is_complex),
        rows=[
            (mapped, site_cells(mapped.row), outcome.measured(mapped), outcome.assessed(mapped))
            for mapped in _listed_rows(outcome)
        ],
        all_rows=len(outcome.rows),
        pooled=len(table_names(outcome.plan)) > 1,
        width=figures.PLOT_WIDTH,
        height=figures.PLOT_HEIGHT,
    )
    return page.encode()


def _listed_rows(outcome: Outcome) -> list[MappedRow]:
    """Choose the rows of the page's table: links between subunits, links within, and the rest."""
    crosslinks = [found for found in outcome.best_links if not found.link.contact]
    chosen = set(most_telling(crosslinks, _MAX_ROWS))

    def place(mapped: MappedRow) -> int:
        found = outcome.measured(mapped)
        return 2 if found is None or found not in chosen else 0 if found.between_subunits else 1

    return sorted(outcome.rows, key=place)[:_MAX_ROWS]


@functools.cache
def _script() -> tuple[str, str]:
    """Return the page's one script, and its hash."""
    files = resources.files(__package__)
    licence, library, ours = (
        files.joinpath(name).read_text(encoding="utf-8")
        for name in ("vendor/3Dmol-LICENSE.txt", "vendor/3Dmol-min.js", "templates/report.js")
    )
    script = f"/*\n{licence.replace('*/', '')}*/\n{library}\n{ours}"
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
