"""`rank` itself: it measures the models, compares them, and writes the answer."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext

from foldlink.core.assembly import Assembly
from foldlink.core.crosslinks import Link
from foldlink.core.em_map import EmMap
from foldlink.core.footprints import Footprints
from foldlink.core.progress import Progress
from foldlink.crosslinks.common_links import uneven_residues
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.map_fitting import fit_models
from foldlink_assembly.analysis.testability import SortedLinks
from foldlink_assembly.evidence.predicted_models import measure_model
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.ranked_models.answer import order_models
from foldlink_assembly.ranked_models.comparison import Comparison


def rank(
    models: Sequence[PredictedComplex],
    links: Sequence[Link],
    copies: Sequence[Sequence[str]],
    *,
    cleaved: Sequence[Sequence[str]] = (),
    footprints: Footprints | None = None,
    em_map: EmMap | None = None,
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    cores: Executor | None = None,
) -> Assembly:
    """Order existing models of one protein or complex by the evidence. None changes its shape.

    Args:
        models: They have the same protein chains under the same names and residue numbers, though
            each may lack some residues.
        links: Crosslinks between their residues. Those that only some models can measure are set
            aside, and named in the answer.
        copies: For each protein, the names of its chains.
        cleaved: For each precursor that was cut, the chains that are its parts, and so one subunit.
            None of them has a copy.
        footprints: Mono-links and binding sites.
        em_map: A map. Each model is first fitted into it, and comes out in its frame.
        parameters: What each piece of evidence counts; those that Foldlink ships with if not given.
        progress: Takes reports, and says when to stop.
        cores: Runs the compiled loops; a thread pool of its own if not given.

    Returns:
        Every model, best first, and what the data say of the first.
    """
    progress, parameters = progress or Progress(), parameters or Parameters()
    uneven, protein_of = uneven_residues(models, copies), _subunits(copies, cleaved)
    given, measured = SortedLinks.for_ranking(models, links, uneven), []
    for place, model in enumerate(models):
        progress.report("measuring the models", place / len(models))
        measured.append(measure_model(model, list(protein_of), parameters))
    proteins, footprints = list(protein_of.values()), footprints or Footprints()
    comparison = Comparison.of(measured, proteins, given.testable, footprints, uneven, parameters)
    with nullcontext(cores) if cores else ThreadPoolExecutor() as pool:
        if em_map:
            comparison = comparison.with_map(fit_models(models, em_map, parameters, progress, pool))
        return given.named_in(order_models(comparison, given.testable, progress, pool))


def _subunits(
    copies: Sequence[Sequence[str]], cleaved: Sequence[Sequence[str]]
) -> dict[tuple[str, ...], int]:
    """Give each subunit's chains a number that the copies of one protein share."""
    parts_of = {name: tuple(parts) for parts in cleaved for name in parts}
    return {
        parts_of.get(name, (name,)): protein
        for protein, names in enumerate(copies)
        for name in names
    }
