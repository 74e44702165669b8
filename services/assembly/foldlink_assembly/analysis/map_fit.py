"""How a model lies in an EM map: its correlation, each part's fit, and what is unexplained."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import gemmi
import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.contour import contour_level
from foldlink.core.crosslinks import Site
from foldlink.core.em_map import EmMapFiles, EmMapFit, SubunitFit
from foldlink.formats.mrc import write_em_map
from foldlink_assembly.evidence.em_map.beads import POSITION, beads_of, moved
from foldlink_assembly.evidence.em_map.hands import HandChoice
from foldlink_assembly.evidence.em_map.kernel.lookups import Table, read_at_points
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.bodies import RigidBody, to_body
from foldlink_assembly.model.transforms import invert
from foldlink_assembly.parameters import Parameters

_EXPLAINED_FROM = 0.5  # The share of the contour that a model's density must reach at a voxel.


def describe_fit(
    term: MapLikelihood,
    structure: gemmi.Structure,
    subunits: Sequence[Sequence[str]],
    hand: HandChoice,
    parameters: Parameters,
    *,
    predicted: bool | Sequence[bool] = False,
    left_out: Collection[Site] = (),
) -> tuple[EmMapFit, EmMapFiles]:
    """Measure how a model that lies in a map fits it.

    Args:
        term: The map, with the noise and scale that the model implies.
        structure: The model.
        subunits: The chains of each part whose own fit is wanted. Together they are all.
        hand: How the map's hand was chosen.
        parameters: They say when a model fits.
        predicted: Whether the B-factors are pLDDT, in all parts or in each.
        left_out: Residues whose place is arbitrary.
    """
    parts = []
    for chains, own in zip(subunits, np.broadcast_to(predicted, len(subunits)), strict=True):
        body = chains_as_body(chains, structure, parameters, own)
        arbitrary = [row for site, row in body.sites.items() if site in left_out]
        parts.append(np.delete(moved(beads_of(body), invert(body.from_file)), arbitrary, axis=0))
    particle, response, beads = term.particle, term.response, np.vstack(parts)
    lattice, em_map = particle.lattice, particle.em_map
    spectrum = particle.spectrum_of_beads(beads)
    model = lattice.values_of(response.rendering(lattice) * spectrum)
    table = Table(particle.values, lattice.origin, lattice.spacings)

    # If the map holds more than the subunits, their mass gives it too high a contour.
    level = min(contour_level(model, lattice.voxel_volume, particle.mass), particle.contour)
    fits = tuple(
        SubunitFit(
            chains=tuple(chains),
            correlation=_correlation(particle, model, particle.voxels_of(own)),
            inside=round(float(np.mean(read_at_points(table, own[POSITION].copy())[0] > level)), 2),
            log_likelihood=round(gain, 1),
        )
        for chains, own, gain in zip(subunits, parts, term.gains(parts), strict=True)
    )
    occupied, above = particle.voxels_of(beads), particle.values > level
    rules = parameters.map_doubts
    by_chance = max(rules.chance_lead, rules.chance_share * response.log_likelihood)
    is_sharp = response.resolution <= rules.fits_to * em_map.resolution
    fit = EmMapFit(
        file=em_map.name,
        resolution=em_map.resolution,
        fitted_resolution=round(response.resolution, 1),
        contour=float(f"{particle.contour + particle.solvent:.4g}"),
        correlation=_correlation(particle, model, particle.core | occupied),
        fits=bool(is_sharp or (hand.lead or 0.0) > by_chance),
        elements=round(response.elements),
        hand=hand.hand,
        hand_lead=None if hand.lead is None else round(hand.lead, 1),
        unexplained=round(float(np.mean(model[above] < _EXPLAINED_FROM * level)), 2),
        subunits=fits,
    )
    left = em_map.values - model[*map(slice, em_map.values.shape)]
    return fit, EmMapFiles(write_em_map(em_map), write_em_map(replace(em_map, values=left)))


def correlation_with_map(term: MapLikelihood, beads: Floats) -> float:
    """Return the `correlation` of `describe_fit` alone, from a model's placed beads."""
    particle, lattice = term.particle, term.particle.lattice
    model = lattice.values_of(term.response.rendering(lattice) * particle.spectrum_of_beads(beads))
    return _correlation(particle, model, particle.core | particle.voxels_of(beads))


def _correlation(particle: Particle, model: Floats, around: Bools) -> float:
    inside = particle.mask_around(around) > 0.5
    return round(float(np.corrcoef(model[inside], particle.values[inside])[0, 1]), 3)


def chains_as_body(
    chains: Sequence[str], structure: gemmi.Structure, parameters: Parameters, predicted: bool
) -> RigidBody:
    """Make one body of some chains of a model, whose B-factors are pLDDT if it is `predicted`."""
    part = gemmi.Structure()
    model = part.add_model(gemmi.Model(1))
    for chain in structure[0]:
        if chain.name in chains:
            model.add_chain(chain)
    return to_body(part, parameters.softness, predicted=predicted)
