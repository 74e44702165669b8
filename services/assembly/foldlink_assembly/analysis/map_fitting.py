"""Fitting a finished model into an EM map."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import gemmi

from foldlink.core.arrays import Floats
from foldlink.core.em_map import EmMap, EmMapFiles, EmMapFit, Hand
from foldlink.core.progress import Progress
from foldlink_assembly.analysis.map_fit import describe_fit
from foldlink_assembly.evidence.em_map.beads import MASSES, placed_beads
from foldlink_assembly.evidence.em_map.hands import choose_hand
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.bodies import to_body
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import compose, invert
from foldlink_assembly.parameters import Parameters

_TRIED = 6  # The best places of a model, which are compared once the noise is known.


class FittedModel(NamedTuple):
    """A model in a map.

    Attributes:
        transform: (3, 4) from the model's coordinates to the frame of `files`.
        log_likelihood: Of the map, with the noise and scale that this model implies.
        fit: How it lies there.
        files: The map, and what the model leaves of it.
        term: The likelihood with that noise and scale, by which other models can be judged too.
    """

    transform: Floats
    log_likelihood: float
    fit: EmMapFit
    files: EmMapFiles
    term: MapLikelihood


def fit_model(
    structure: gemmi.Structure,
    em_map: EmMap,
    subunits: Sequence[Sequence[str]],
    *,
    predicted: bool = False,
    parameters: Parameters,
    progress: Progress,
    cores: Executor,
) -> FittedModel:
    """Find where a model fits a map best as one rigid body, in either hand.

    Args:
        structure: The model.
        em_map: The map.
        subunits: The chains of each part whose own fit is wanted. Together they are all.
        predicted: Whether its B-factors are pLDDT, so that its unsure residues count for less.
        parameters: How the map is weighed and searched.
        progress: Takes reports, and says when to stop.
        cores: Runs the search.
    """
    whole = to_body(structure, parameters.softness, predicted=predicted)
    given = Pose([whole], invert(whole.from_file)[None])
    (beads,) = placed_beads(given)
    particle, tries = Particle(em_map, float(beads[MASSES].sum())), []
    for done, own in enumerate([particle, particle.mirrored()]):
        progress.report("fitting into the map", done / 2)
        term = MapLikelihood.before_a_model(own, [beads], parameters, cores)
        places = compose(term.places(given, 0)[:_TRIED, None], given.transforms)
        term = term.refitted(Pose([whole], places[0]))
        poses = term.settled(Poses([whole], places))
        best = poses[int(term.log_likelihood(poses).argmax())]
        tries.append((term.refitted(best), best))
    values = [term.response.log_likelihood for term, _ in tries]
    choice = choose_hand(values[0] - values[1], parameters.map_noise)
    term, pose = tries[choice.hand is Hand.MIRRORED]
    transform = compose(pose.transforms[0], whole.from_file)
    placed = structure.clone()
    placed[0].transform_pos_and_adp(
        gemmi.Transform(gemmi.Mat33(transform[:, :3].tolist()), gemmi.Vec3(*transform[:, 3]))
    )
    fit, files = describe_fit(term, placed, subunits, choice, parameters, predicted=predicted)
    return FittedModel(transform, term.response.log_likelihood, fit, files, term)
