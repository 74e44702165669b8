"""From a pose to the atoms of a complex."""

from collections.abc import Sequence
from dataclasses import dataclass

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Minimize
from foldlink.core.crosslinks import Site
from foldlink.core.structure import site_of
from foldlink.molecule.segments import Segment
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.refinement.atoms import minimize_atoms
from foldlink_assembly.refinement.loose_domains import place_loose_domains
from foldlink_assembly.refinement.rigid import separate_bodies
from foldlink_assembly.refinement.whole_chains import place_subunits, with_flexible_segments
from foldlink_assembly.scoring.clashes import CLASH_BELOW, INTERFACE_WITHIN, pairs_across
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup

_MAIN_CHAIN = {"N", "CA", "C", "O", "OXT", "CB"}


@dataclass(frozen=True, kw_only=True)
class Complex:
    """A refined pose, as atoms.

    Attributes:
        pose: (n_bodies, 3, 4) the transforms of the rigid bodies.
        structure: All chains. The first subunit lies as it was given.
        clashes: Pairs of heavy atoms in different subunits that are nearer than `CLASH_BELOW`.
        interface: The residues with a heavy atom within `INTERFACE_WITHIN` of another subunit.
            Those of flexible segments and loose domains are left out, as their place is arbitrary.
        unclosed: The linkers and loops that cannot span their gaps.
    """

    pose: Floats
    structure: gemmi.Structure
    clashes: int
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
    if minimize is not Minimize.RIGID:
        structure.remove_hydrogens()
    heavy = [place for place in structure[0].all() if not place.atom.is_hydrogen()]
    atoms = np.array([place.atom.pos.tolist() for place in heavy])
    subunit_of = subunit_of_chains(layout.subunits)
    owners = np.array([subunit_of[place.chain.name] for place in heavy])
    if minimize is not Minimize.RIGID:
        side = [bool(p.residue.get_ca()) and p.atom.name not in _MAIN_CHAIN for p in heavy]
        is_free = np.array(side) | (minimize is Minimize.MAIN_CHAIN)
        is_sulfur = np.array([place.atom.element.name in ("S", "Se") for place in heavy])
        atoms = minimize_atoms(atoms, owners, is_sulfur, is_free)
        for place, position in zip(heavy, atoms.tolist(), strict=True):
            place.atom.pos = gemmi.Position(*position)
    arbitrary = layout.flexible.union(*(one.sites for one in layout.domains if not one.docked))
    pairs = pairs_across(atoms, owners, INTERFACE_WITHIN)
    rows = np.unique(pairs)
    placed = rows[[site_of(heavy[k].chain, heavy[k].residue) not in arbitrary for k in rows]]
    touching = (heavy[k] for k in np.unique(pairs[np.isin(pairs, placed).all(axis=1)]))
    interface = [site_of(p.chain, p.residue) for p in touching if p.residue.get_ca()]
    return Complex(
        pose=pose,
        structure=structure,
        clashes=len(pairs_across(atoms, owners, CLASH_BELOW)),
        interface=list(dict.fromkeys(interface)),
        unclosed=unclosed,
    )
