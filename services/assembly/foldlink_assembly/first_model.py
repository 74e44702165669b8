"""Finishing model 1, and gathering all that its probability rests on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foldlink.core.em_map import EmMapFiles, EmMapFit
from foldlink.core.motions import ShapeChange
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.ensemble import Cluster, Ensemble
from foldlink_assembly.analysis.map_verdict import judge_by_map
from foldlink_assembly.assessment.doubts import Doubt, doubts_of_assembled, doubts_of_map
from foldlink_assembly.assessment.map_signs import MapSigns, gather_map_signs
from foldlink_assembly.assessment.signs import ChainPair, Signs, gather_signs
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.motion.complexes import MOVED_AFTER_DOCKING, move_domains
from foldlink_assembly.refinement.complexes import Complex
from foldlink_assembly.scoring.setup import Setup


class FirstModel(NamedTuple):
    """Model 1, once its domains have moved.

    Attributes:
        model: Its atoms.
        changes: One for each subunit that differs from the structure that was given.
        signs: For each two chains that touch, as `gather_signs` gives them.
        doubts: Its faults.
        map_signs: What any map adds to `signs`.
        map_fit: How it lies in that map.
        map_files: The map, and what the model leaves of it.
    """

    model: Complex
    changes: tuple[ShapeChange, ...]
    signs: Mapping[ChainPair, Signs | None]
    doubts: list[Doubt]
    map_signs: Mapping[ChainPair, MapSigns] | None = None
    map_fit: EmMapFit | None = None
    map_files: EmMapFiles | None = None


def examine_first(
    setup: Setup,
    ensemble: Ensemble,
    cluster: Cluster,
    docked: Complex,
    followed: Sequence[PredictedComplex] = (),
) -> FirstModel:
    """Examine the model of a cluster, which has the interfaces of the `followed` predictions."""
    problem, parameters = ensemble.problem_of(cluster.centre), setup.parameters
    signs = gather_signs(ensemble, cluster, docked, subunit_of_chains(setup.layout.subunits))
    doubts = list(doubts_of_assembled(setup, problem, cluster, docked, followed))
    model, changes, by_links = move_domains(setup, problem, docked, cluster.weight)
    doubts += [Doubt(MOVED_AFTER_DOCKING, parameters.doubts.factor)] * by_links
    if not setup.em_map:
        return FirstModel(model, changes, signs, doubts)
    fit, files = judge_by_map(setup, ensemble, model)
    doubts += doubts_of_map(fit, parameters.map_doubts)
    map_signs = gather_map_signs(ensemble, problem, model.pose, fit)
    return FirstModel(model, changes, signs, doubts, map_signs, fit, files)
