"""Assembly as plain functions: subunits and links in, ranked models of their complex out."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

from foldlink.core.assembly import Assembly, AssemblySettings
from foldlink.core.crosslinks import Link
from foldlink.core.em_map import EmMap
from foldlink.core.footprints import Footprints
from foldlink.core.progress import Progress
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.analysis.measurement import score_crosslinks
from foldlink_assembly.analysis.predicted_poses import join_ensemble
from foldlink_assembly.analysis.scoring import score_model
from foldlink_assembly.analysis.testability import SortedLinks
from foldlink_assembly.evidence.term import Term
from foldlink_assembly.model.subunits import Subunit
from foldlink_assembly.model.table_cache import TableCache
from foldlink_assembly.one_subunit import model_one_subunit
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.preparation import prepare, with_predictions
from foldlink_assembly.ranked_models.ordering import rank
from foldlink_assembly.result import build_result
from foldlink_assembly.sampling.ensembles import pair_searches, sample_poses
from foldlink_assembly.sampling.libraries import run_searches
from foldlink_assembly.sampling.pairwise import Minima
from foldlink_assembly.scoring.setup import Setup

__all__ = [
    "Minima",
    "Parameters",
    "Subunit",
    "Term",
    "assemble",
    "dock_pairs",
    "rank",
    "score_crosslinks",
    "score_model",
]


def assemble(
    subunits: Sequence[Subunit],
    links: Sequence[Link],
    settings: AssemblySettings | None = None,
    *,
    footprints: Footprints | None = None,
    unlinked: Collection[int] = (),
    predictions: Sequence[PredictedComplex] = (),
    em_map: EmMap | None = None,
    terms: Sequence[Term] = (),
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    cores: Executor | None = None,
    cache: TableCache | None = None,
    docked: Mapping[str, Minima] | None = None,
) -> Assembly:
    """Build and rank models of a complex, or move the domains of one subunit.

    Args:
        subunits: One or more, with distinct chain names.
        links: Crosslinks and contacts between their residues. Those that are testable must join
            all the subunits but the `unlinked`, and the others are named in the answer.
        settings: How to search; the defaults if not given.
        footprints: Mono-links and binding sites.
        unlinked: The places of subunits that no link joins to the rest. Each is left out unless its
            shape fits the others outstandingly.
        predictions: Predicted complexes of any of the subunits, which propose interfaces.
        em_map: A map of the complex. It places all the subunits, linked or not, in its frame.
        terms: Any further evidence on where the subunits lie.
        parameters: The numbers that steer the search; those that Foldlink ships with if not given.
        progress: Takes reports, and says when to stop.
        cores: Runs the compiled loops; a thread pool of its own if not given.
        cache: Keeps the grids of subunits from one call to the next.
        docked: What `dock_pairs` has already found. It saves time, and changes no model.

    Returns:
        Distinct models, best first, and what the data say of the first. The same arguments give
        the same models, on any number of cores.
    """
    given = SortedLinks.for_assembly(subunits, links)
    with nullcontext(cores) if cores else ThreadPoolExecutor() as pool:
        setup = Setup.of(
            subunits, given.testable, settings, footprints, terms, parameters, progress, pool
        )
        if len(subunits) == 1:
            return given.named_in(model_one_subunit(setup, em_map))
        setup, notices = prepare(replace(setup, cache=cache) if cache else setup, unlinked, em_map)
        setup, whole = with_predictions(setup, predictions)
        parts, halves, all_pruned, setup = sample_poses(setup, docked)
        ensemble, candidates = Ensemble(parts, halves), None
        if whole:
            setup, ensemble, candidates = join_ensemble(setup, ensemble, whole)
        found = build_result(setup, ensemble, candidates, all_pruned=all_pruned)
        return given.named_in(replace(found, notices=(*notices, *found.notices)))


def dock_pairs(
    subunits: Sequence[Subunit],
    links: Sequence[Link],
    settings: AssemblySettings,
    part: int = 0,
    parts: int = 1,
    *,
    footprints: Footprints | None = None,
    unlinked: Collection[int] = (),
    predictions: Sequence[PredictedComplex] = (),
    em_map: EmMap | None = None,
    terms: Sequence[Term] = (),
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    cores: Executor | None = None,
) -> dict[str, Minima]:
    """Do a share of the pair searches that `assemble` would do with the same arguments.

    Args:
        subunits: As for `assemble`, as are the arguments that are not listed here.
        part: Which share, from 0.
        parts: The number of shares.

    Returns:
        The minima of each pair, by a name that `assemble` knows. Empty for two bodies.
    """
    testable = SortedLinks.for_assembly(subunits, links).testable
    with nullcontext(cores) if cores else ThreadPoolExecutor() as pool:
        setup = Setup.of(
            subunits, testable, settings, footprints, terms, parameters, progress, pool
        )
        setup, _ = with_predictions(prepare(setup, unlinked, em_map)[0], predictions)
        return {
            name: minima
            for problem, searches in pair_searches(setup)
            for name, minima in run_searches(problem, searches[part::parts]).items()
        }
