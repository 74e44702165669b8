"""report.html: one page that needs no network."""

import base64
import functools
import hashlib
from importlib import resources

import jinja2

from foldlink.core.confidence import grade
from foldlink.plan.findings import ends_of
from foldlink.results.outcome import Outcome
from foldlink.results.report import figures
from foldlink.results.report.viewer import viewer_data

_MOST_ROWS = 500  # crosslinks.csv has them all.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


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


def render_report(outcome: Outcome) -> bytes:
    script, script_hash = _script()
    links = outcome.best_links
    by_line = {link.line: link for link in links}
    rows = sorted(outcome.rows, key=lambda row: row.row.line not in by_line)[:_MOST_ROWS]
    page = _TEMPLATES.get_template("report.html.jinja").render(
        **outcome.summary,
        script=script,
        # The page runs this script and no other, whatever text reaches it.
        script_hash=script_hash,
        data=viewer_data(outcome),
        chains=list(map(figures.chain_plots, outcome.folded)),
        link_map=links and figures.link_map(outcome, links),
        histogram=links and figures.histogram(links),
        rows=[
            (r, ends_of(r.row), by_line.get(r.row.line), outcome.assessed.get(r.row.line, {}))
            for r in rows
        ],
        all_rows=len(outcome.rows),
        grade=grade,
        width=figures.PLOT_WIDTH,
        height=figures.PLOT_HEIGHT,
    )
    return page.encode()
