"""A result in Jupyter: its verdict and ranking, and model 1 in 3D."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import gemmi

from foldlink.core.crosslinks import Link
from foldlink.core.em_map import UNEXPLAINED_PATH, USED_MAP_PATH, EmMapFiles
from foldlink.core.errors import InputError
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.mapping import Fate
from foldlink.results.links import measure_links
from foldlink.results.report.page import render, view_data
from foldlink.results.report.scene import Scene
from foldlink.results.result_data import ResultData
from foldlink.results.wording.em_map import map_fit

if TYPE_CHECKING:
    import pandas as pd


def render_cell(
    result: ResultData,
    read_files: Callable[[], tuple[gemmi.Structure, "pd.DataFrame"]],
    find_file: Callable[[str], Path],
) -> str:
    """Return HTML that needs no network.

    The 3D view is a whole page in a sandboxed frame, so that it shares no names, styles or scripts
    with the notebook or with another result. The verdict stays outside, where it is seen even if
    the notebook's scripts are not run.

    Args:
        result: The result.
        read_files: Gives its model 1 and its table of links, or raises InputError.
        find_file: Gives the place of another of its files, or raises InputError.
    """
    try:
        paths = map(find_file, (USED_MAP_PATH, UNEXPLAINED_PATH))
        maps = EmMapFiles(*map(Path.read_bytes, paths)) if map_fit(result) else None
        view, problem = _render_view(result, *read_files(), maps), ""
    except InputError as error:
        view, problem = "", error.message
    return render("cell.html.jinja", result, view=view, problem=problem).decode()


def _render_view(
    result: ResultData, structure: gemmi.Structure, table: "pd.DataFrame", maps: EmMapFiles | None
) -> str:
    if result.states:  # The other states' links are not counted in this model.
        table = table[table["satisfied"].notna()]
    ca = alpha_carbons(structure)
    sites = {(site.chain, str(site.residue)): site for site in ca}
    links = [
        Link(
            ((sites[row["chain1"], row["site1"]], sites[row["chain2"], row["site2"]]),),
            row.get("bound_1", row["max_distance"]),  # Older results have no widened bounds.
        )
        for row in table[table["fate"].isin([Fate.USED, Fate.WITHIN])].to_dict("records")
    ]
    subunit_of = {chain: k for k, unit in enumerate(result.subunits) for chain in unit.chains}
    measured = measure_links(links, ca, subunit_of)
    data = view_data(result, Scene(result, [structure]), [measured], maps)
    return render("view.html.jinja", result, data=data).decode()
