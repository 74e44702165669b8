"""Fitting a finished model into an EM map, and describing how it lies there."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.contour import contour_level
from foldlink.core.em_map import EmMap, EmMapFiles, EmMapFit, Hand, SubunitFit
from foldlink.core.progress import Progress
from foldlink.formats.mrc import write_em_map
from foldlink_assembly.evidence.em_map.beads import MASSES, POSITION, placed_beads
from foldlink_assembly.evidence.em_map.hands import HandChoice, choose_hand
from foldlink_assembly.evidence.em_map.kernel.lookups import Table, read_at_points
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.response import Particle, Shells
from foldlink_assembly.model.bodies import to_body
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import compose, invert
from foldlink_assembly.parameters import Parameters

_TRIED = 6  # The best places of a model, which are compared once the noise is known.
_EXPLAINED_FROM = 0.5  # The share of the contour that a model's density must reach at a voxel.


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


def describe_fit(
    term: MapLikelihood,
    structure: gemmi.Structure,
    subunits: Sequence[Sequence[str]],
    hand: HandChoice,
    parameters: Parameters,
    *,
    predicted: bool = False,
) -> tuple[EmMapFit, EmMapFiles]:
    """Measure how a model that lies in a map fits it. The arguments are those of `fit_model`."""
    parts = []
    for chains in subunits:
        own = gemmi.Selection(",".join(chains)).copy_structure_selection(structure)
        body = to_body(own, parameters.softness, predicted=predicted)
        parts += placed_beads(Pose([body], invert(body.from_file)[None]))
    return describe_beads(term, parts, subunits, hand, parameters)


def describe_beads(
    term: MapLikelihood,
    parts: Sequence[Floats],
    subunits: Sequence[Sequence[str]],
    hand: HandChoice,
    parameters: Parameters,
) -> tuple[EmMapFit, EmMapFiles]:
    """As `describe_fit`, from each subunit's placed beads."""
    particle, response, beads = term.particle, term.response, np.vstack(parts)
    lattice, em_map = particle.lattice, particle.em_map
    spectrum = particle.spectrum_of_beads(beads)
    model = lattice.values_of(response.rendering(lattice) * spectrum)
    table = Table(particle.values, lattice.origin, lattice.spacings)

    def correlation(mask: Floats) -> float:
        inside = mask > 0.5
        return round(float(np.corrcoef(model[inside], particle.values[inside])[0, 1]), 3)

    # If the map holds more than the subunits, their mass gives it too high a contour.
    level = min(contour_level(model, lattice.voxel_volume, particle.mass), particle.contour)
    fits = tuple(
        SubunitFit(
            chains=tuple(chains),
            correlation=correlation(particle.mask_around(particle.voxels_of(own))),
            inside=round(float(np.mean(read_at_points(table, own[POSITION].copy())[0] > level)), 2),
            log_likelihood=round(gain, 1),
        )
        for chains, own, gain in zip(subunits, parts, term.gains(parts), strict=True)
    )
    occupied, above = particle.voxels_of(beads), particle.values > level
    agreement = Shells(particle, particle.mask_around(occupied)).agreement_in_band(spectrum)
    fit = EmMapFit(
        file=em_map.name,
        resolution=em_map.resolution,
        fitted_resolution=round(response.resolution, 1),
        contour=float(f"{particle.contour + particle.solvent:.4g}"),
        correlation=correlation(particle.mask_around(particle.core | occupied)),
        fits=agreement >= parameters.map_noise.fits_from,
        elements=round(response.elements),
        hand=hand.hand,
        hand_lead=None if hand.lead is None else round(hand.lead, 1),
        unexplained=round(float(np.mean(model[above] < _EXPLAINED_FROM * level)), 2),
        subunits=fits,
    )
    left = em_map.values - model[*map(slice, em_map.values.shape)]
    return fit, EmMapFiles(write_em_map(em_map), write_em_map(replace(em_map, values=left)))
