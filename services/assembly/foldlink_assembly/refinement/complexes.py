"""From a pose to the atoms of a complex."""

from collections.abc import Sequence
from dataclasses import dataclass

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Minimize
from foldlink.core.crosslinks import Link, Site
from foldlink.molecule.segments import Segment
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.model.transforms import compose, invert, relative
from foldlink_assembly.refinement.atoms import Atoms, lengths
from foldlink_assembly.refinement.force_field import Links
from foldlink_assembly.refinement.interface import remove_clashes, repack_clashes
from foldlink_assembly.refinement.loose_domains import place_loose_domains
from foldlink_assembly.refinement.rigid import separate_bodies
from foldlink_assembly.refinement.symmetry import Symmetry
from foldlink_assembly.refinement.whole_chains import place_subunits, with_flexible_segments
from foldlink_assembly.scoring.clashes import CLASH_BELOW, INTERFACE_WITHIN, pairs_across
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup

_SAME_TRANSFORM = 0.05  # In any element
_LINK_MARGIN = 0.3  # Å


@dataclass(frozen=True, kw_only=True)
class Complex:
    """A refined pose, as atoms.

    Attributes:
        pose: (n_bodies, 3, 4) the transforms of the rigid bodies.
        structure: All chains. The first subunit lies as it was given.
        clashes: Pairs of heavy atoms in different subunits that are nearer than `CLASH_BELOW`.
        rigid_clashes: Those before any atom was moved within its subunit.
        interface: The residues with a heavy atom within `INTERFACE_WITHIN` of another subunit.
            Those of flexible segments and loose domains are left out, as their place is arbitrary.
        unclosed: The linkers and loops that cannot span their gaps.
    """

    pose: Floats
    structure: gemmi.Structure
    clashes: int
    rigid_clashes: int
    interface: list[Site]
    unclosed: Sequence[Segment]


def build_complex(
    setup: Setup, problem: Problem, pose: Floats, minimize: Minimize, rng: np.random.Generator
) -> Complex:
    """Refine one (n_bodies, 3, 4) pose of a problem's bodies, and build whole chains on it."""
    problem.progress.raise_if_cancelled()
    layout, pose = setup.layout, separate_bodies(problem, pose)
    transforms = place_loose_domains(setup, problem.conformers, pose, rng)
    structure = place_subunits(layout, problem.conformers, transforms)
    structure, unclosed = with_flexible_segments(layout, structure, setup.links, rng)
    heavy = structure.clone() if minimize is Minimize.RIGID else structure
    heavy.remove_hydrogens()
    piece_of = {site: k for k, domain in enumerate(layout.domains) for site in domain.sites}
    atoms = Atoms.of(heavy, subunit_of_chains(layout.subunits), piece_of)
    arbitrary = layout.flexible.union(*(one.sites for one in layout.domains if not one.docked))
    docked = np.array([site not in arbitrary for site in atoms.sites])[atoms.residue_of]
    overlaps = pairs_across(atoms.given, atoms.subunits, CLASH_BELOW)

    positions = atoms.given
    if minimize is not Minimize.RIGID:
        symmetry = Symmetry.of(atoms, _symmetry_operators(problem, pose))
        links, reference = _satisfied_links(setup.links, atoms), repack_clashes(atoms, symmetry)
        free = atoms.in_side_chain | (minimize is not Minimize.SIDE_CHAINS)
        positions = remove_clashes(atoms, reference, reference, free, symmetry, links)
        atoms.write(positions)

    pairs = pairs_across(positions, atoms.subunits, INTERFACE_WITHIN)
    touching = np.unique(atoms.residue_of[pairs[docked[pairs].all(axis=1)]])
    return Complex(
        pose=pose,
        structure=structure,
        clashes=int((lengths(positions, pairs) < CLASH_BELOW).sum()),
        rigid_clashes=len(overlaps),
        interface=[atoms.sites[k] for k in touching if atoms.is_amino_acid[k]],
        unclosed=unclosed,
    )


def _symmetry_operators(problem: Problem, pose: Floats) -> list[Floats]:
    """List the (3, 4) turns that take a pose into itself, in the first subunit's coordinates."""
    shapes = np.array(problem.shapes)
    pose = relative(compose(pose[0], problem.bodies[0].from_file), pose)
    operators = []
    for copy in np.flatnonzero(shapes == shapes[0])[1:]:
        turn = compose(pose[copy], invert(pose[0]))
        gaps = np.abs(compose(turn, pose)[:, None] - pose).max(axis=(2, 3))
        if ((gaps < _SAME_TRANSFORM) & (shapes[:, None] == shapes)).any(axis=1).all():
            operators.append(turn)
    return operators


def _satisfied_links(links: Sequence[Link], atoms: Atoms) -> Links:
    """Pick the links that refinement must not stretch past their bounds."""
    rows, ends, bounds = atoms.alpha_carbons, [], []
    ca = dict(zip(rows, atoms.given[list(rows.values())], strict=True))
    for link in links:
        if not link.tethers and (found := link.shortest(ca)) and found[0] <= link.max_distance:
            ends.append([rows[site] for site in found[1]])
            bounds.append(max(found[0], link.max_distance - _LINK_MARGIN))
    return np.array(ends, np.int64).reshape(-1, 2), np.array(bounds)
