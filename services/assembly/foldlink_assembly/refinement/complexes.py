"""From a pose to the atoms of a complex."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Minimize
from foldlink.core.crosslinks import Link, Site
from foldlink.molecule.cramped_loops import CrampedLoop
from foldlink.molecule.segments import Segment
from foldlink_assembly.model.clashes import CLASH_BELOW, INTERFACE_WITHIN, pairs_across
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.model.transforms import IDENTITY, apply, compose, invert, relative
from foldlink_assembly.refinement.annealing import Annealer, anneal
from foldlink_assembly.refinement.atoms import Atoms, lengths
from foldlink_assembly.refinement.force_field import Links
from foldlink_assembly.refinement.interface import remove_clashes, repack_clashes
from foldlink_assembly.refinement.loose_domains import place_loose_domains
from foldlink_assembly.refinement.rigid import separate_bodies
from foldlink_assembly.refinement.rosetta_annealing import anneal_in_rosetta
from foldlink_assembly.refinement.symmetry import (
    AtomSymmetry,
    is_partly_symmetric,
    symmetry_operators,
)
from foldlink_assembly.refinement.whole_chains import place_subunits, with_flexible_segments
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup

_LINK_MARGIN = 0.3  # Å


@dataclass(frozen=True, kw_only=True)
class Complex:
    """A refined pose, as atoms.

    Attributes:
        pose: Where the rigid bodies lie after refinement.
        structure: All chains. The first subunit lies as it was given, unless a term has a frame.
        clashes: Pairs of heavy atoms in different subunits that are nearer than `CLASH_BELOW`.
        interface: The residues with a heavy atom within `INTERFACE_WITHIN` of another subunit.
            Those of flexible segments and loose domains are left out, as their place is arbitrary.
        unclosed: The linkers and loops that cannot span their gaps.
        cramped: The loops for which there was no room.
        as_predicted: The flexible residues that lie as a prediction has them, and its name.
        is_predicted: Whether it has the atoms and the pose of a predicted complex.
    """

    pose: Pose
    structure: gemmi.Structure
    clashes: int
    interface: list[Site]
    unclosed: Sequence[Segment]
    cramped: Mapping[Segment, CrampedLoop]
    as_predicted: Mapping[Site, str]
    is_predicted: bool


def build_complex(
    setup: Setup,
    problem: Problem,
    start: Pose,
    minimize: Minimize,
    rng: np.random.Generator,
    *,
    rosetta: bool = False,
    cramped: Mapping[Segment, CrampedLoop] | None = None,
) -> Complex:
    """Refine one pose of a problem's bodies, and build whole chains on it.

    Args:
        setup: It holds the subunits and the links.
        problem: It holds the bodies.
        start: The pose.
        minimize: What may move.
        rng: For flexible segments and for annealing.
        rosetta: Whether Rosetta does any annealing.
        cramped: Those of a better model, which need not be searched for again.
    """
    problem.progress.raise_if_cancelled()
    layout, pose = setup.layout, start.transforms
    chosen = zip(layout.subunits, problem.conformers, strict=True)
    is_predicted = all(subunit.conformers[k].in_complex for subunit, k in chosen)
    # A subunit outside the symmetry would push the symmetric ones unequally.
    if not (is_predicted or is_partly_symmetric(problem, pose)):
        pose = separate_bodies(problem, pose, firmly=minimize is Minimize.MAIN_CHAIN)
    transforms = place_loose_domains(setup, problem.conformers, pose, rng)
    # Where the pose has the frame in which the structure is written.
    frame = IDENTITY if problem.is_in_frame else compose(pose[0], problem.bodies[0].from_file)
    structure = place_subunits(layout, problem.conformers, transforms, frame)
    structure, unclosed, as_predicted, cramped = with_flexible_segments(
        layout, structure, setup.links, setup.stretches, rng, cramped
    )
    heavy = structure.clone() if minimize is Minimize.RIGID else structure
    heavy.remove_hydrogens()
    piece_of = {site: k for k, domain in enumerate(layout.domains) for site in domain.sites}
    atoms = Atoms.of(heavy, subunit_of_chains(layout.subunits), piece_of)

    positions = atoms.given
    if minimize is not Minimize.RIGID:
        symmetry = AtomSymmetry.of(atoms, symmetry_operators(problem, relative(frame, pose)))
        links = satisfied_links(setup.links, atoms)
        free = atoms.in_side_chain | (minimize is not Minimize.SIDE_CHAINS)
        positions = remove_clashes(atoms, repack_clashes(atoms, symmetry), free, symmetry, links)
        if minimize is Minimize.ANNEAL:
            annealer: Annealer = anneal_in_rosetta if rosetta else anneal
            annealed, moves = annealer(atoms, positions, symmetry, links, rng, problem.progress)
            settled = replace(atoms, given=annealed)
            positions = remove_clashes(settled, annealed, free, symmetry, links)
            positions = apply(invert(moves[0]), positions)
            own_moves = moves[[body.subunit for body in problem.bodies]]
            pose = compose(frame, compose(own_moves, relative(frame, pose)))
        atoms.write(positions)

    clashes, interface = contacts_of(atoms, positions, layout.arbitrary.difference(as_predicted))
    return Complex(
        pose=Pose(start.bodies, pose),
        structure=structure,
        clashes=clashes,
        interface=interface,
        unclosed=unclosed,
        cramped=cramped,
        as_predicted=as_predicted,
        is_predicted=is_predicted,
    )


def contacts_of(
    atoms: Atoms, positions: Floats, arbitrary: Container[Site]
) -> tuple[int, list[Site]]:
    """Return `Complex.clashes` and `Complex.interface` for (n_atoms, 3) positions in Å."""
    docked = np.array([site not in arbitrary for site in atoms.sites])[atoms.residue_of]
    pairs = pairs_across(positions, atoms.subunits, INTERFACE_WITHIN)
    touching = np.unique(atoms.residue_of[pairs[docked[pairs].all(axis=1)]])
    clashes = int((lengths(positions, pairs) < CLASH_BELOW).sum())
    return clashes, [atoms.sites[k] for k in touching if atoms.is_amino_acid[k]]


def satisfied_links(links: Sequence[Link], atoms: Atoms) -> Links:
    """Pick the links that refinement must not stretch past their bounds."""
    rows, ends, bounds = atoms.alpha_carbons, [], []
    ca = dict(zip(rows, atoms.given[list(rows.values())], strict=True))
    for link in links:
        if not link.tethers and (found := link.shortest(ca)) and found[0] <= link.max_distance:
            ends.append([rows[site] for site in found[1]])
            bounds.append(max(found[0], link.max_distance - _LINK_MARGIN))
    return np.array(ends, np.int64).reshape(-1, 2), np.array(bounds)
