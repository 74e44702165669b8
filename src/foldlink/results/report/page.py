"""report.html: one page that needs no network."""

import base64
import gzip
import re
from collections.abc import Sequence
from typing import Any

import jinja2
import pydantic_core

from foldlink.core.em_map import EmMapFiles
from foldlink.core.interfaces import CONFIDENT_FROM
from foldlink.core.structure import alpha_carbons
from foldlink.results.colours import (
    CONFIDENCE_COLOURS,
    LINK_COLOURS,
    NEIGHBOURS_WITHIN,
    STILL_COLOUR,
)
from foldlink.results.comparison import (
    Reference,
    list_references,
)
from foldlink.results.links import ModelLink, measure_links
from foldlink.results.methods import write_methods
from foldlink.results.opening import write_opening
from foldlink.results.outcome import Outcome
from foldlink.results.parts import find_parts
from foldlink.results.protein_names import ProteinNames, counted
from foldlink.results.ranking import format_probability, ranking_cells, ranks_conformers
from foldlink.results.report.bundle import encoded_script, script_hash
from foldlink.results.report.clouds import cloud_data, em_map_data
from foldlink.results.report.comparisons import MAX_STATE_LINKS, comparison_data, state_rows
from foldlink.results.report.folded_chains import folded_chain_data
from foldlink.results.report.link_rows import link_data
from foldlink.results.report.mentions import Mentions
from foldlink.results.report.pae_plots import MAX_PLOTS, pae_data
from foldlink.results.report.scene import Scene
from foldlink.results.result_data import ResultData
from foldlink.results.verdict import overall_grade
from foldlink.results.wording.copies import copy_cells
from foldlink.results.wording.em_map import judge_subunit, map_fit
from foldlink.results.wording.motions import list_motions

SHARED_SCRIPT = "viewer.js"  # At the top of a screen's folder: a copy of `report_script`.
# Stands for the script, which Jinja would copy a dozen times. No escaped text can spell it.
_SCRIPT_MARK = "<the script>"
_MAX_CARRIED_BYTES = 1_500_000  # Of gzipped model files.
_MAX_TITLE_PROTEINS = 6
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def load_templates() -> None:
    """Compile the templates and join the script now, which the first report would otherwise do."""
    script_hash()
    for name in _TEMPLATES.list_templates(["jinja"]):
        _TEMPLATES.get_template(name)


class CarriedModels:
    """The best models' files, as many as a page can carry and still be mailed.

    Attributes:
        packed: The content of each file by its name, gzipped and in base64.
    """

    def __init__(self) -> None:
        self.packed: dict[str, str] = {}
        self._room = _MAX_CARRIED_BYTES

    def offer(self, name: str, content: bytes) -> None:
        """Take the next model's file, unless the page is full."""
        if self._room > 0:
            packed = _pack(content)
            self._room -= len(packed) * 3 // 4
            if self._room > 0:
                self.packed[name] = packed


def render_report(
    outcome: Outcome,
    *,
    paths: Sequence[str],
    carried: CarriedModels | None = None,
    screen_url: str = "",
) -> bytes:
    """Return the content of report.html.

    Args:
        outcome: The result, with its atoms and rows.
        paths: The other files of its folder.
        carried: The model files that download from the page itself.
        screen_url: For a result of a screen, the way to the screen's folder, such as "../..".
            The page then leads back to the overview. Unless it carries models, it also loads the
            `SHARED_SCRIPT` from there, which makes it small.
    """
    result = outcome.result
    scene = Scene(result, outcome.models)
    references = list_references(outcome)
    data = view_data(result, scene, outcome.links, outcome.em_map_files, outcome, references)
    data["folded"] = [
        folded_chain_data(chain, outcome.models)
        for chain in outcome.folded
        if outcome.models[0][0].find_chain(chain.structure[0][0].name)
    ]
    data["interfaces"] = [
        sorted(scene.residue_index[site] for site in sites if site in scene.residue_index)
        for sites in outcome.interfaces
    ]
    names = ProteinNames(result.subunits)
    data["clouds"] = [cloud_data(density, mrc, names) for density, mrc in outcome.densities]
    data["paes"] = pae_data(outcome, scene.residue_index)
    data["bindingSites"] = _binding_sites(result, scene, set(data["interfaces"][0]))
    rows = enumerate(data["links"])
    link_index = {(row["file"], row["line"]): k for k, row in rows if "line" in row}
    return render(
        "report.html.jinja",
        result,
        data=data,
        opening=write_opening(result),
        mentions=Mentions(outcome, link_index),
        part_of={
            chain: part
            for part in find_parts(result)
            for unit in part.subunits
            for chain in unit.chains
        },
        condition=outcome.options and outcome.options.condition,
        motions=list_motions(result),
        state_rows=state_rows(outcome, link_index),
        is_of_conformers=ranks_conformers(result),
        methods=write_methods(outcome).split("\n\n"),
        paths=paths,
        carried=carried.packed if carried else {},
        digests=_named_digests(outcome),
        screen_url=screen_url,
        script_url=f"{screen_url}/{SHARED_SCRIPT}" if screen_url and not carried else "",
    )


def view_data(
    result: ResultData,
    scene: Scene,
    links: Sequence[Sequence[ModelLink]],
    map_files: EmMapFiles | None,
    outcome: Outcome | None = None,
    references: Sequence[Reference] = (),
) -> dict[str, Any]:
    """Gather what the 3D view needs, as values that JSON can hold. scripts/data.js lists them."""
    assessment, names = result.assessment, ProteinNames(result.subunits)
    groups = assessment.violation_groups if assessment else ()
    fit, measured = map_fit(result), list(dict.fromkeys(x.link for model in links for x in model))
    subunit_of = {chain: k for k, unit in enumerate(result.subunits) for chain in unit.chains}
    compared = [measure_links(measured, alpha_carbons(x.structure), subunit_of) for x in references]
    return {
        "title": _short_title(result),
        "isComplex": result.is_complex,
        "colours": {
            "links": {state: f"#{colour}" for state, colour in LINK_COLOURS.items()},
            "still": f"#{STILL_COLOUR}",
            "confidence": [[low, f"#{colour}"] for low, colour in CONFIDENCE_COLOURS.items()],
        },
        "sources": [model.source for model in result.models],
        "groups": [
            {
                "cause": group.cause,
                "label": names.ranges(group.residues),
                "residues": scene.residues_in(group.residues),
            }
            for group in groups
        ],
        "touching": [one.chains for one in assessment.interfaces] if assessment else [],
        "touchWithin": NEIGHBOURS_WITHIN,
        "emMap": em_map_data(fit, map_files) if fit and map_files else None,
        "clouds": [],
        "folded": [],
        "interfaces": [],
        "paes": [],
        "bindingSites": [],
        **comparison_data(result, scene, references),
        **scene.data(),
        **link_data(links, scene.residue_index, outcome, compared),
    }


def render(template: str, result: ResultData, *, script_url: str = "", **values: Any) -> bytes:
    """Fill a template with a result, its ranking, the page's script and further `values`."""
    page = _TEMPLATES.get_template(template).render(
        result=result,
        names=ProteinNames(result.subunits),
        ranking=ranking_cells(result),
        overall_grade=overall_grade(result),
        script=_SCRIPT_MARK,
        script_url=script_url,
        # A page runs this script and no other, whatever text reaches it.
        script_source="'self' file:" if script_url else f"'{script_hash()}'",
        **values,
    )
    return page.encode().replace(_SCRIPT_MARK.encode(), encoded_script())


def _binding_sites(result: ResultData, scene: Scene, interface: set[int]) -> list[dict[str, Any]]:
    """Give each row its residues, and count those that are in model 1's `interface`."""
    names = ProteinNames(result.subunits)
    return [
        {
            "name": f"Binding site on line {row.line}, {row.effect}",
            "label": names.ranges(row.sites),
            "residues": (residues := scene.residues_in(row.sites)),
            "covered": len(interface.intersection(residues)),
        }
        for row in result.binding_sites
    ]


def _short_title(result: ResultData) -> str:
    proteins = list(dict.fromkeys(unit.label for unit in result.subunits))
    if len(proteins) <= _MAX_TITLE_PROTEINS:
        return result.title
    named = proteins[: _MAX_TITLE_PROTEINS - 2]
    return f"{' + '.join(named)} + {len(proteins) - len(named)} more proteins"


def _named_digests(outcome: Outcome) -> list[tuple[str, str]]:
    """Name each input by its file, or else by its role in words."""
    files = outcome.input_names

    def in_words(role: str) -> str:
        numbered = re.sub(r"\[(\d+)\]", lambda index: f" {int(index[1]) + 1}", role)
        return numbered.rpartition(".")[2].replace("_", " ")

    digests = outcome.result.provenance.input_digests
    return sorted((files.get(role) or in_words(role), digest) for role, digest in digests.items())


def _pack(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()


def _pack_json(values: Any) -> str:
    return _pack(pydantic_core.to_json(values, inf_nan_mode="null"))


_TEMPLATES.filters |= {"probability": format_probability, "packed": _pack_json}
_TEMPLATES.globals |= {"SURE_FROM": CONFIDENT_FROM, "MAX_PAE_PLOTS": MAX_PLOTS}
_TEMPLATES.globals |= {"MAX_STATE_LINKS": MAX_STATE_LINKS}
_TEMPLATES.globals |= {"judge_subunit": judge_subunit, "counted": counted, "copy_cells": copy_cells}
_TEMPLATES.policies["json.dumps_kwargs"] = {}  # Keys keep their order, since some are columns.
