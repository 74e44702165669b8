"""The files of a result folder."""

from collections.abc import Iterator

from foldlink.core.em_map import UNEXPLAINED_PATH, USED_MAP_PATH
from foldlink.core.names import safe_stems
from foldlink.formats.coordinates import write_pdb
from foldlink.results import exports, scripts, table
from foldlink.results.methods import METHODS_FILE, write_methods
from foldlink.results.outcome import Outcome
from foldlink.results.report.page import CarriedModels, render_report
from foldlink.results.result_data import write_result_json


def write_files(outcome: Outcome) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each file, but for the chains' alignments and geometry.

    Those are large, and are copied as the tiers wrote them, under the names of `chain_paths`.
    """
    paths, carried = [], CarriedModels()
    for path, content in files_beside_report(outcome):
        paths.append(path)
        if path.endswith(".cif"):
            carried.offer(path, content)
        yield path, content
    yield "report.html", render_report(outcome, paths=paths, carried=carried)


def files_beside_report(outcome: Outcome) -> Iterator[tuple[str, bytes]]:
    """As `write_files`, without report.html."""
    plan = outcome.plan
    yield "result.json", write_result_json(outcome.result)
    yield "crosslinks.csv", table.write_link_table(outcome)
    yield METHODS_FILE, f"{write_methods(outcome)}\n".encode()
    yield "view.cxc", scripts.write_chimerax(outcome)
    yield "view.pml", scripts.write_pymol(outcome)
    predicted = all(subunit.predicted for subunit in plan.placed)
    for model, structure in zip(outcome.result.models, outcome.models, strict=True):
        if outcome.has_pdb_files:
            yield f"model_{model.rank}.pdb", write_pdb(structure, predicted=predicted)
        yield f"model_{model.rank}.cif", outcome.modelcif(model.rank)
    yield from ((density.path, content) for density, content in outcome.densities)
    if outcome.em_map_files:
        yield USED_MAP_PATH, outcome.em_map_files.used
        yield UNEXPLAINED_PATH, outcome.em_map_files.unexplained
    if plan.crosslinks:
        yield "links/xiview.csv", exports.write_xiview(outcome)
    if plan.is_complex:
        yield "interfaces.csv", table.write_interface_table(outcome)
    if plan.is_complex and (plan.crosslinks or plan.contacts):
        yield "links/haddock.tbl", exports.write_haddock(outcome)
        yield from ((f"links/{name}", text) for name, text in exports.write_disvis(outcome).items())
    for path, chain in zip(chain_paths(outcome), outcome.folded, strict=True):
        yield f"{path}.pdb", write_pdb(chain.structure, predicted=True)
        yield f"{path}.rr", exports.write_casp_rr(chain, path.removeprefix("chains/"))


def chain_paths(outcome: Outcome) -> list[str]:
    """Return the path of each folded chain's files without their endings, such as "chains/HBA"."""
    return [f"chains/{stem}" for stem in safe_stems([chain.name for chain in outcome.folded])]
